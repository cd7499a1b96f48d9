# Compiler settings shared by every target of the project.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# Contraction would make the traced constants, and so the cache keys, depend on the host processor.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off $<$<BOOL:${DYNJIT_WERROR}>:-Werror>)
# GCC takes the files of a unity source for headers.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
if(DYNJIT_SANITIZE)
  add_compile_options(-fsanitize=${DYNJIT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${DYNJIT_SANITIZE})
endif()

# How much a release build optimises a target whose speed matters less than its compile:
#   less     for code that mostly handles containers, which the passes below hardly speed up
#   least    for such code with no inner loop that a user waits for
# Further arguments are options, such as a lower level. The limit on inlining keeps the containers' larger members out
# of their callers.
function(dynjit_optimise target amount)
  set(passes dse expensive-optimizations forward-propagate gcse inline-functions ipa-cp ipa-icf ipa-modref ipa-sra
             schedule-insns2 tree-bit-ccp tree-dse tree-pre tree-pta tree-reassoc tree-sink tree-slsr tree-vectorize
             tree-vrp)
  set(largest_inlined 20)
  if(amount STREQUAL least)
    list(APPEND passes move-loop-invariants thread-jumps tree-ch tree-dominator-opts tree-loop-optimize)
    set(largest_inlined 6)
  endif()
  set(options ${ARGN})
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    list(TRANSFORM passes PREPEND -fno-)
    list(APPEND options ${passes} --param=max-inline-insns-single=${largest_inlined})
  endif()
  target_compile_options(${target} PRIVATE "$<$<CONFIG:Release>:${options}>")
endfunction()
