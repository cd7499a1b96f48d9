# Run with -P at build time. Writes OUTPUT: the files of kernels_src/ as strings, and a hash of every file in the
# list GENERATOR_SOURCES, which goes into the cache key so that nobody has to remember to bump a version.
set(digests "")
set(branches "")
foreach(path IN LISTS GENERATOR_SOURCES)
  file(SHA256 ${path} digest)
  string(APPEND digests ${digest})
  if(path MATCHES "\\.cuh$")
    get_filename_component(name ${path} NAME)
    file(READ ${path} text)
    string(APPEND branches "  if (file == \"${name}\") return R\"cuh(${text})cuh\";\n")
  endif()
endforeach()
string(SHA256 digest "${digests}")

file(WRITE ${OUTPUT} "#include <string_view>

namespace dynjit::cuda {

std::string_view embedded_source(std::string_view file) {
${branches}  return {};
}

std::string_view generator_digest() { return \"${digest}\"; }

}  // namespace dynjit::cuda
")
