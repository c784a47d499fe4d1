add_executable(check_kernels main.c cases.c softmax_cases.c sort_cases.c table_cases.c)
target_include_directories(check_kernels PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(check_kernels PRIVATE _GNU_SOURCE)
target_link_libraries(check_kernels PRIVATE tensift_static)
add_test(NAME kernels COMMAND check_kernels)

# With this set, the library is for tests alone: its AVX-512 tier is emulated, and always chosen.
set(TENSIFT_SIMDE_INCLUDE "" CACHE PATH "A folder with simde/x86/avx512.h")
if(TENSIFT_SIMDE_INCLUDE)
  set(kernels ${PROJECT_SOURCE_DIR}/src/cpu/kernels)
  set(shim ${CMAKE_CURRENT_SOURCE_DIR}/simde)
  file(GLOB_RECURSE files ${kernels}/avx512.c)
  set_source_files_properties(${files} TARGET_DIRECTORY tensift_objects PROPERTIES
    COMPILE_OPTIONS "-O1;-Wno-psabi;-isystem${shim};-isystem${TENSIFT_SIMDE_INCLUDE}")
  set_source_files_properties(${kernels}/dispatch.c TARGET_DIRECTORY tensift_objects PROPERTIES
    COMPILE_OPTIONS "-D__builtin_cpu_supports(feature)=1")
endif()
