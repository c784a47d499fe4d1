set(TENSIFT_DLPACK_INCLUDE "" CACHE PATH "A folder with dlpack/dlpack.h, 1.3 or later, to test against")

# Checks and the test runner. A program that links this supplies main() and a tensift library.
add_library(tensift_test_support STATIC check.c)
target_include_directories(tensift_test_support PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(tensift_test_support PUBLIC _GNU_SOURCE)

# The reference, the case generators, and the harness that runs a case on test_device().
file(GLOB harness_sources CONFIGURE_DEPENDS reference/*.c generate/*.c harness/*.c)
add_library(tensift_test_harness STATIC main.c ${harness_sources})
target_link_libraries(tensift_test_harness PUBLIC tensift_test_support m)
# For the softmax's exponential.
target_include_directories(tensift_test_harness PRIVATE ${PROJECT_SOURCE_DIR}/src)
# Instrumented, the reference would take most of a sanitizer's time.
file(GLOB reference_sources reference/*.c)
set_source_files_properties(${reference_sources} PROPERTIES
  COMPILE_OPTIONS "-O2;-fno-sanitize=address,thread,undefined")

# The tests for any device. They register themselves, so a static library would lose them.
file(GLOB conformance_sources CONFIGURE_DEPENDS conformance/*.c)
add_library(tensift_conformance OBJECT ${conformance_sources})
add_library(tensift_large_cases OBJECT large_cases.c)
target_link_libraries(tensift_conformance PUBLIC tensift_test_harness)
target_link_libraries(tensift_large_cases PUBLIC tensift_test_harness)

# The CPU as test_device(), which the linker must take before it meets the harness.
add_library(tensift_cpu_support STATIC cpu_device.c cpu_support.c scratch_audit.c)
target_include_directories(tensift_cpu_support PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(tensift_cpu_support PUBLIC
  tensift_test_harness tensift_test_support tensift_static Threads::Threads)
target_link_options(tensift_cpu_support INTERFACE LINKER:--undefined=test_device)
foreach(audited tsf_call_begin tsf_scratch_declare tsf_scratch_take)
  target_link_options(tensift_cpu_support INTERFACE
    LINKER:--wrap=${audited},--undefined=__wrap_${audited})
endforeach()

# Each of the GROUPS is a prefix of some of the program's tests, and becomes one CTest test.
function(add_cpu_program program)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "SOURCES;LIBRARIES;GROUPS")
  add_executable(${program} ${given_SOURCES})
  target_link_libraries(${program} PRIVATE ${given_LIBRARIES} tensift_cpu_support)
  foreach(group ${given_GROUPS})
    add_test(NAME ${group} COMMAND ${program} ${group})
    set_tests_properties(${group} PROPERTIES TIMEOUT 900)
  endforeach()
endfunction()

file(GLOB cpu_sources CONFIGURE_DEPENDS interface/*.c safety/*.c)
add_cpu_program(cpu_tests SOURCES ${cpu_sources} LIBRARIES tensift_conformance
  GROUPS examples generated_select generated_dedupe generated_scatter generated_gather
    generated_segment generated_softmax generated_top_k generated_key_table generated_strings generated_long
    chunks strategies interface threads workspace scratch
    allocation collisions descriptors float_mode fork guard_pages races)
target_link_options(cpu_tests PRIVATE
  LINKER:--wrap=tsf_draw_seed,--wrap=tsf_next_seed
  LINKER:--wrap=getentropy,--wrap=pthread_create,--wrap=tsf_order_rows)

add_cpu_program(slow_tests LIBRARIES tensift_large_cases)

# The rest concern the libraries as they are shipped, which a sanitizer would get in the way of.
if(CMAKE_C_FLAGS MATCHES "-fsanitize|--coverage")
  return()
endif()

add_cpu_program(memory_tests SOURCES standalone/memory.c GROUPS malloc)
add_cpu_program(stack_tests SOURCES standalone/stack.c GROUPS stack)

add_cpu_program(unload_tests SOURCES standalone/unload.c LIBRARIES ${CMAKE_DL_LIBS} GROUPS unload)
target_compile_definitions(unload_tests PRIVATE SHARED_LIBRARY_PATH="$<TARGET_FILE:tensift>")
add_dependencies(unload_tests tensift)

if(TENSIFT_DLPACK_INCLUDE)
  add_cpu_program(dlpack_tests SOURCES standalone/dlpack.c GROUPS dlpack)
  target_include_directories(dlpack_tests SYSTEM PRIVATE ${TENSIFT_DLPACK_INCLUDE})
endif()

# CUDA's runtime and templates bring their own names into a static library.
add_test(NAME exports COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM}
  -DHEADER=${PROJECT_SOURCE_DIR}/include/tensift.h -DSHARED=$<TARGET_FILE:tensift>
  -DSTATIC=$<$<NOT:$<BOOL:${CMAKE_CUDA_COMPILER}>>:$<TARGET_FILE:tensift_static>>
  -P ${CMAKE_CURRENT_SOURCE_DIR}/standalone/exports.cmake)

if(CMAKE_CXX_COMPILER)
  add_executable(header_from_cpp standalone/header.cpp)
  target_compile_options(header_from_cpp PRIVATE -Wall -Wextra -Wpedantic)
  target_link_libraries(header_from_cpp PRIVATE tensift::tensift)
  add_test(NAME header_from_cpp COMMAND header_from_cpp)
endif()

add_executable(bare_number standalone/bare_number.c)
target_link_libraries(bare_number PRIVATE tensift::tensift)
foreach(field .axis=1 .fill=1 .fill=0.5)
  add_test(NAME bare_number${field} COMMAND ${CMAKE_C_COMPILER} -fsyntax-only -DFIELD=${field}
    -I${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR}/standalone/bare_number.c)
  set_tests_properties(bare_number${field} PROPERTIES PASS_REGULAR_EXPRESSION "const void \\*")
endforeach()

add_subdirectory(${PROJECT_SOURCE_DIR}/examples/c examples)
add_test(NAME example_program COMMAND lookup)
set_tests_properties(example_program PROPERTIES
  PASS_REGULAR_EXPRESSION "4 distinct ids\n.*id 99 is row 2: 99 49.5\n.*id 42 is row 0: 42 21\n$")

include(standalone/samples.cmake)
