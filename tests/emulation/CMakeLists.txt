# The CUDA back end's own sources, built for the host against shim/. Needs -fsanitize=address.
set(CMAKE_CXX_STANDARD 17)
add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off)

add_library(cuda_shim STATIC contexts.cpp fiber.cpp grid.cpp runtime.cpp)
target_include_directories(cuda_shim PUBLIC shim .)
target_link_libraries(cuda_shim PUBLIC tensift_test_support)
target_link_options(cuda_shim INTERFACE LINKER:--wrap=getentropy)
# Most of the time goes into these two, and ASan cannot follow the jumps between stacks.
set_source_files_properties(fiber.cpp grid.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-fno-sanitize=all;-fcf-protection=none")

file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/cuda/*.cu)
set_source_files_properties(${cuda_sources} PROPERTIES LANGUAGE CXX)
add_library(tensift_emulated OBJECT ${cuda_sources} ${PROJECT_SOURCE_DIR}/src/core/backend.c)
target_compile_definitions(tensift_emulated PRIVATE TSF_WITH_CUDA EMULATING_THE_BACK_END)
target_compile_options(tensift_emulated PUBLIC -Wno-unknown-pragmas -fno-strict-aliasing)
target_link_libraries(tensift_emulated PUBLIC tensift_objects cuda_shim Threads::Threads)

file(GLOB tests CONFIGURE_DEPENDS test_*.c test_*.cpp ../gpu/test_*.c)
add_executable(conformance_emulated emulated_device.c ../gpu/cuda_device.c ../gpu/samples.c
  ${tests})
target_include_directories(conformance_emulated PRIVATE ../gpu)
target_link_libraries(conformance_emulated PRIVATE tensift_conformance tensift_emulated
  tensift_objects)

foreach(group examples generated_select generated_dedupe generated_scatter generated_gather
    generated_key_table generated_paths cuda)
  add_test(NAME emulated_${group} COMMAND conformance_emulated ${group})
endforeach()
# A case of these takes several times as long to emulate.
foreach(group generated_segment generated_top_k generated_plain)
  add_test(NAME emulated_${group} COMMAND conformance_emulated ${group} --cases 300)
endforeach()
add_test(NAME emulated_generated_softmax COMMAND conformance_emulated generated_softmax --cases 150
  --largest 8000)
add_test(NAME emulated_generated_long COMMAND conformance_emulated generated_long --cases 100)
