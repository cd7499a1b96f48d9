// Loading images. A cubin is only inspected; what runs is the PTX that was compiled with it.
#include <elf.h>

#include <cstring>

#include "cache/store.hpp"
#include "emulator/driver/state.hpp"

namespace dynjit::emulator {
namespace {

/// For kernels that come as PTX, whose registers only a real driver's compiler could tell.
constexpr int kAssumedRegisters = 32;

// Attributes of a cubin's kernels. The stack includes the frames of the functions that the kernel calls.
constexpr std::uint8_t kRegisterCount = 0x2f, kStackBytes = 0x12;

class Cubin {
 public:
  explicit Cubin(const char* image) : image_(image), header_(at<Elf64_Ehdr>(0)) {
    if (header_.e_machine != EM_CUDA) refuse(Fault::bad_image, CUDA_ERROR_INVALID_IMAGE, "this ELF file is no cubin");
  }

  /// The driver is told no size, but the two tables of headers come last.
  std::string_view bytes() const {
    return {image_, std::max(header_.e_phoff + header_.e_phnum * sizeof(Elf64_Phdr),
                             header_.e_shoff + header_.e_shnum * sizeof(Elf64_Shdr))};
  }

  int architecture() const { return header_.e_flags >> (header_.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0) & 0xff; }

  /// .nv.info is a list of {format, attribute, 16 bits}, where format 4 is followed by that many bytes.
  ByKernel values_of(std::uint8_t attribute) const {
    constexpr std::uint8_t kSizedFormat = 4;
    ByKernel counts;
    for (int index = 0; index < header_.e_shnum; ++index) {
      const Elf64_Shdr info = section(index);
      if (text(header_.e_shstrndx, info.sh_name) != ".nv.info") continue;
      const Elf64_Shdr symbols = symbol_table();  // In cubins of CUDA 12.1, sh_link does not name it.
      for (std::uint64_t offset = info.sh_offset; offset < info.sh_offset + info.sh_size; offset += 4) {
        if (at<std::uint8_t>(offset) != kSizedFormat) continue;
        if (at<std::uint8_t>(offset + 1) == attribute) {
          const auto symbol = at<Elf64_Sym>(symbols.sh_offset + at<std::uint32_t>(offset + 4) * sizeof(Elf64_Sym));
          counts[text(symbols.sh_link, symbol.st_name)] = at<std::int32_t>(offset + 8);
        }
        offset += at<std::uint16_t>(offset + 2);
      }
    }
    return counts;
  }

 private:
  template <class T>
  T at(std::uint64_t offset) const {
    T value;
    std::memcpy(&value, image_ + offset, sizeof value);
    return value;
  }
  Elf64_Shdr section(std::uint32_t index) const { return at<Elf64_Shdr>(header_.e_shoff + index * sizeof(Elf64_Shdr)); }
  Elf64_Shdr symbol_table() const {
    for (int index = 0; index < header_.e_shnum; ++index) {
      if (section(index).sh_type == SHT_SYMTAB) return section(index);
    }
    refuse(Fault::bad_image, CUDA_ERROR_INVALID_IMAGE, "this cubin has no symbol table");
  }
  std::string text(std::uint32_t table, std::uint32_t offset) const {
    return image_ + section(table).sh_offset + offset;
  }

  const char* image_;
  Elf64_Ehdr header_;
};

std::string ptx_of(const Cubin& cubin) {
  const Hash hash = Hash::of(cubin.bytes());
  if (const auto registered = state().images.find(hash.hex()); registered != state().images.end()) {
    return registered->second;
  }
  const cache::Store store;
  const std::optional<cache::Entry> entry = store.find_by_section("cubin", hash);
  if (!entry || !entry->sections.contains("ptx")) {
    refuse(Fault::bad_image, CUDA_ERROR_INVALID_IMAGE,
           "the emulator runs a cubin's PTX, which it did not find in the kernel cache '{}'",
           store.settings().folder.native());
  }
  return entry->sections.at("ptx");
}

/// The CUDA version that brought a PTX version: 8.0 came with 12.0, 8.5 served two releases, and 9.0 came with 13.0.
int release_of(int ptx_version) {
  return 1000 * (ptx_version / 10 + 4) + 10 * (ptx_version % 10 + (ptx_version > 85 && ptx_version < 90));
}

void check_versions(const Program& program, bool is_cubin, int architecture) {
  const int release = release_of(program.version), driver = state().configuration.driver_version;
  if (is_cubin ? release / 1000 > driver / 1000 : release > driver) {
    refuse(Fault::bad_image, is_cubin ? CUDA_ERROR_INVALID_IMAGE : CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
           "the image is from CUDA {}, which is too new for a driver of {}", release, driver);
  }
  if (program.target > architecture) {
    refuse(Fault::bad_image, CUDA_ERROR_NO_BINARY_FOR_GPU, "PTX for sm_{} does not run on sm_{}", program.target,
           architecture);
  }
}

bool is_tegra(int architecture) { return architecture == 72 || architecture == 87 || architecture == 101; }

void free_variables(const Program& program) {
  for (const auto& [name, address] : program.globals) process().memory.remove(address);
}

void load(CUmodule& handle, const char* image) {
  Context& context = current_context();
  if (state().configuration.driver_version < 12030) check_unsafe_call();
  require(image != nullptr, "the image is null");
  const int architecture = device_at(context.device).architecture;
  const bool is_cubin = std::strncmp(image, ELFMAG, SELFMAG) == 0;
  Module module{&context};
  std::string ptx;
  if (is_cubin) {
    const Cubin cubin(image);
    if (cubin.architecture() / 10 != architecture / 10 || cubin.architecture() > architecture ||
        is_tegra(cubin.architecture()) != is_tegra(architecture)) {
      refuse(Fault::bad_image, CUDA_ERROR_NO_BINARY_FOR_GPU, "a cubin for sm_{} does not run on sm_{}",
             cubin.architecture(), architecture);
    }
    ptx = ptx_of(cubin);
    module.registers = cubin.values_of(kRegisterCount);
    module.stack_bytes = cubin.values_of(kStackBytes);
  }
  module.program = load_program(is_cubin ? ptx.c_str() : image, process().memory, context.id);
  try {
    check_versions(module.program, is_cubin, architecture);
  } catch (const Failure&) {
    free_variables(module.program);
    throw;
  }
  handle = new_handle<CUmodule>();
  state().modules.emplace(handle, std::move(module));
}

Module& own_module(CUmodule handle) {
  Module& module = object_of(state().modules, handle);
  if (module.context != &any_current_context()) {
    refuse(Fault::wrong_context, CUDA_ERROR_INVALID_HANDLE, "the module is not of the current context");
  }
  return module;
}

CUfunction kernel_of(CUmodule handle, const Function& function) {
  for (const auto& [known, kernel] : state().kernels) {
    if (kernel.function == &function) return known;
  }
  const Module& module = state().modules.at(handle);
  const auto value_in = [&](const ByKernel& values, int otherwise) {
    const auto found = values.find(function.name);
    return found == values.end() ? otherwise : found->second;
  };
  const auto made = new_handle<CUfunction>();
  state().kernels[made] = {module.context,
                           handle,
                           &function,
                           value_in(module.registers, kAssumedRegisters),
                           value_in(module.stack_bytes, static_cast<int>(function.local_bytes)),
                           kDefaultSharedBytes - static_cast<int>(function.static_shared_bytes)};
  return made;
}

}  // namespace

}  // namespace dynjit::emulator

using namespace dynjit::emulator;

DRIVER_API cuModuleLoadData(CUmodule* module, const void* image) {
  return driver_call("cuModuleLoadData", [&] { load(output(module), static_cast<const char*>(image)); });
}

DRIVER_API cuModuleUnload(CUmodule handle) {
  return driver_call("cuModuleUnload", CallKind::releasing, [&] {
    const Module& module = own_module(handle);
    const Context& context = *module.context;
    forbid_during_captures(context);
    finish_all(&context);
    free_variables(module.program);
    std::erase_if(state().kernels, [&](const auto& entry) { return entry.second.module == handle; });
    state().modules.erase(handle);
    check_healthy(context);
  });
}

DRIVER_API cuModuleGetFunction(CUfunction* kernel, CUmodule module, const char* name) {
  return driver_call("cuModuleGetFunction", [&] {
    current_context();
    require(kernel != nullptr && name != nullptr, "an argument is null");
    for (const Function& function : own_module(module).program.functions) {
      if (!function.is_kernel || function.name != name) continue;
      *kernel = kernel_of(module, function);
      return;
    }
    refuse(Fault::bad_argument, CUDA_ERROR_NOT_FOUND, "the module has no kernel {}", name);
  });
}
