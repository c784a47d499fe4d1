# Only the library guides the fuzzer. Coverage of the reference would just slow it down.
if(TENSIFT_TEST_FUZZ)
  target_compile_options(tensift_objects PRIVATE -fsanitize=fuzzer-no-link)
endif()

function(add_fuzz_target name source)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(fuzz_${name} PRIVATE tensift_cpu_support)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

foreach(family select dedupe scatter gather segment softmax sort)
  add_fuzz_target(${family} target.c)
  string(TOUPPER ${family}_family macro)
  target_compile_definitions(fuzz_${family} PRIVATE FAMILY=${macro})
endforeach()
add_fuzz_target(key_table key_table.c)
add_fuzz_target(strings strings.c)
