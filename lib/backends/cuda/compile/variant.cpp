#include "backends/cuda/compile/variant.hpp"

#include <algorithm>
#include <chrono>
#include <set>
#include <tuple>

#include "backends/cuda/compile/layout.hpp"
#include "backends/cuda/compile/records.hpp"
#include "backends/cuda/driver/driver.hpp"
#include "cache/store.hpp"
#include "support/fail.hpp"
#include "support/log.hpp"
#include "support/names.hpp"

namespace dynjit::cuda {
namespace {

/// A driver runs the machine code of any NVRTC up to its own major version.
int highest_major(const Target& target) {
  return target.driver_version == 0 ? kNvrtcMajors.front() : target.driver_version / 1000;
}

/// The major version is in the name, so that machines with different drivers can share a cache.
cache::Address variant_address(const Recipe& recipe, const Target& target, const Layout& layout, int nvrtc_major) {
  return {key_of(recipe),
          fmt::format("{}-{}-cu{}", architecture_name(target.architecture.number), layout_label(layout), nvrtc_major)};
}

bool runs_on(const Variant& variant, const Target& target) {
  return variant.block_shared_bytes() <= target.architecture.block_shared &&
         (takes_cubin(target, variant.binary) || takes_ptx(target, variant.binary));
}

struct Compiler {
  const Nvrtc& nvrtc;
  int architecture;
};

Compiler compiler_for(const Target& target) {
  const int wanted = target.architecture.number;
  const bool ahead_of_time = target.driver_version == 0;
  const Nvrtc* nvrtc = ahead_of_time ? &Nvrtc::find() : &Nvrtc::for_driver(target.driver_version);
  const bool is_dropped = wanted < nvrtc->architectures().front() || (ahead_of_time && wanted == kThorInCuda12);
  if (is_dropped && nvrtc->version() / 1000 > kNvrtcMajors.back()) {
    try {
      nvrtc = &Nvrtc::find(kNvrtcMajors.back());
    } catch (const Error& error) {
      fail(error.code(), "NVRTC {} no longer compiles for sm_{}: {}", version_text(nvrtc->version()), wanted,
           error.what());
    }
  }

  const std::vector<int>& known = nvrtc->architectures();
  const std::optional<int> chosen = architecture_to_compile(known, wanted);
  if (!chosen || (ahead_of_time && *chosen != wanted)) {
    fail(Code::unavailable, "NVRTC {} does not compile for sm_{}, only for sm_{}; install one that does",
         version_text(nvrtc->version()), wanted, joined(known, ", sm_"));
  }
  if (!cubin_runs_on(*chosen, wanted) && nvrtc->version() > target.driver_version) {
    fail(Code::unavailable, "sm_{} needs PTX, and a driver for CUDA {} cannot read that of NVRTC {}; update the driver",
         wanted, version_text(target.driver_version), version_text(nvrtc->version()));
  }
  return {*nvrtc, *chosen};
}

/// What this compiler made of the same source under another layout. Many layouts of a small kernel come out alike.
std::optional<Binary> binary_of_twin(const Recipe& recipe, const std::string& source, const Compiler& compiler) {
  const cache::Store store;
  const cache::Key key = key_of(recipe);
  const Hash hash = Hash::of(source);
  for (std::string& name : store.variants(key)) {
    std::optional<cache::Entry> entry = store.find_if_section({key, std::move(name)}, "source", hash);
    std::optional<Variant> twin = entry ? read_variant(std::move(*entry), recipe.signature) : std::nullopt;
    if (twin && twin->binary.architecture == compiler.architecture &&
        twin->binary.nvrtc_version == compiler.nvrtc.version()) {
      return std::move(twin->binary);
    }
  }
  return std::nullopt;
}

enum class Twins { reuse, ignore };

cache::Entry compile_entry(const Recipe& recipe, const Target& target, const Layout& layout, const Compiler& compiler,
                           Twins twins) {
  const Signature& signature = recipe.signature;
  const auto start = std::chrono::steady_clock::now();
  log(LogLevel::info, "compiling {} for sm_{} ({})", signature.subject(), compiler.architecture, layout_label(layout));
  const KernelSource source = recipe.generate(layout);
  std::string text = standalone_source(source);
  std::optional<Binary> twin = twins == Twins::reuse ? binary_of_twin(recipe, text, compiler) : std::nullopt;
  Variant variant{
      .layout = layout,
      .launch = source.launch,
      .counts = source.counts,
      .binary = twin ? std::move(*twin) : compiler.nvrtc.compile(source.text, source.macros, compiler.architecture)};
  if (variant.block_shared_bytes() > target.architecture.block_shared) {
    fail(Code::internal, "{} was generated with {} bytes of shared memory, but sm_{} has {}; please report this",
         signature.name(), variant.block_shared_bytes(), target.architecture.number, target.architecture.block_shared);
  }
  log(LogLevel::info, "compiled {} in {:.2f} s: {} registers, {} bytes spilled", signature.name(),
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(), variant.binary.usage.registers,
      variant.binary.usage.spill_bytes);
  return variant_entry(signature, std::move(variant), std::move(text));
}

std::optional<Variant> read_at(const cache::Address& address, std::optional<cache::Entry> entry, const Recipe& recipe) {
  std::optional<Variant> variant = entry ? read_variant(std::move(*entry), recipe.signature) : std::nullopt;
  if (variant) variant->address = address;
  return variant;
}

bool satisfies(const Variant& variant, const GpuOptions& options) {
  return variant.layout.tier == options.tier.value_or(variant.layout.tier) &&
         options.block_size <= launch_bound(variant.layout.tier) &&
         (options.samples_per_block == 0 || options.samples_per_block == variant.launch.samples_per_block) &&
         (!options.shared_budget ||
          *options.shared_budget >= std::min(variant.layout.shared_budget, variant.block_shared_bytes()));
}

Variant substitute(const Recipe& recipe, const Target& target, const Layout& layout, const GpuOptions& options,
                   const Error& cause) {
  const cache::Key key = key_of(recipe);
  // Releases may differ in the last bits, so this one comes first. Then the very layout, which a search may have timed.
  const auto merit = [&](const Variant& variant) {
    const Layout& its = variant.layout;
    const auto [fewer_samples, more_samples] = std::minmax(its.max_samples, layout.max_samples);
    const int classes_apart = std::abs(static_cast<int>(its.batch_class) - static_cast<int>(layout.batch_class));
    return std::tuple(variant.address.key == key, its == layout, takes_cubin(target, variant.binary),
                      its.tier == layout.tier, -more_samples / fewer_samples, -classes_apart,
                      variant.binary.architecture, its.shared_budget);
  };
  const cache::Store store;
  std::optional<Variant> best;
  std::set<std::string> unsuitable;
  for (const cache::Address& address : store.with_identity(key.identity)) {
    std::optional<Variant> variant = read_at(address, store.find(address), recipe);
    if (!variant) continue;
    if (!runs_on(*variant, target) || !satisfies(*variant, options)) {
      unsuitable.insert(address.variant);
    } else if (!best || merit(*variant) > merit(*best)) {
      best = std::move(variant);
    }
  }
  const Signature& signature = recipe.signature;
  if (!best) {
    fail(Code::unavailable,
         "{0} is not in the kernel cache for sm_{1} on CUDA {2}{3}, and cannot be compiled: {4}. Or run `dynjit "
         "compile --arch sm_{1}` on another machine, and bring the kernel with `dynjit cache export` and `import`",
         signature.subject(), target.architecture.number, version_text(target.driver_version),
         unsuitable.empty() ? "" : fmt::format(" with these options (it holds {})", joined(unsuitable)), cause.what());
  }
  log(LogLevel::info, "{} cannot be compiled here, so it runs as the cached variant {}", signature.name(),
      best->address.variant);
  best->cache_hit = true;
  return std::move(*best);
}

}  // namespace

bool takes_cubin(const Target& target, const Binary& binary) {
  return cubin_runs_on(binary.architecture, target.architecture.number) &&
         binary.nvrtc_version / 1000 <= highest_major(target);
}

bool takes_ptx(const Target& target, const Binary& binary) {
  return binary.architecture <= target.architecture.number && binary.nvrtc_version <= target.driver_version;
}

cache::Key key_of(const Recipe& recipe) {
  return {recipe.signature.identity, Hasher().add(recipe.generator, kVariantFormat, kNvrtcOptions).hash()};
}

std::string standalone_source(const KernelSource& source) {
  std::string text;
  for (const std::string_view macro : source.macros) {
    const std::size_t equals = macro.find('=');
    text += fmt::format("#define {} {}\n", macro.substr(0, equals),
                        equals == std::string_view::npos ? "1" : macro.substr(equals + 1));
  }
  return text + source.text;
}

Variant find_or_compile(const Recipe& recipe, const Target& target, const Layout& layout) {
  const cache::Store store;
  for (const int major : kNvrtcMajors) {
    const cache::Address address = variant_address(recipe, target, layout, major);
    std::optional<Variant> variant = read_at(address, store.find(address), recipe);
    if (variant && runs_on(*variant, target)) {
      variant->cache_hit = true;
      return std::move(*variant);
    }
  }
  const Compiler compiler = compiler_for(target);
  const cache::Address address = variant_address(recipe, target, layout, compiler.nvrtc.version() / 1000);
  cache::Fetched fetched =
      store.get_or_build(address, [&] { return compile_entry(recipe, target, layout, compiler, Twins::reuse); });
  std::optional<Variant> variant = read_at(address, std::move(fetched.entry), recipe);
  if (!variant || !runs_on(*variant, target)) return recompile(recipe, target, layout);
  variant->cache_hit = fetched.hit;
  return std::move(*variant);
}

Variant recompile(const Recipe& recipe, const Target& target, const Layout& layout) {
  const Compiler compiler = compiler_for(target);
  const cache::Address address = variant_address(recipe, target, layout, compiler.nvrtc.version() / 1000);
  cache::Entry entry = compile_entry(recipe, target, layout, compiler, Twins::ignore);
  cache::Store().replace(address, entry);
  std::optional<Variant> variant = read_at(address, std::move(entry), recipe);
  if (!variant) {
    fail(Code::internal, "{} was generated with an impossible launch; please report this", recipe.signature.name());
  }
  return std::move(*variant);
}

Variant find_compile_or_substitute(const Recipe& recipe, const Target& target, const Layout& layout,
                                   const GpuOptions& options) {
  try {
    return find_or_compile(recipe, target, layout);
  } catch (const Error& error) {
    if (error.code() != Code::unavailable) throw;
    return substitute(recipe, target, layout, options, error);
  }
}

}  // namespace dynjit::cuda
