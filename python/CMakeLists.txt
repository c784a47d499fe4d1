find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
execute_process(OUTPUT_VARIABLE is_free_threaded COMMAND ${Python_EXECUTABLE} -c
  "import sysconfig; print(sysconfig.get_config_var('Py_GIL_DISABLED') or 0, end='')")
if(is_free_threaded)
  message(FATAL_ERROR "tensift does not support free-threaded Python. Use a build with the GIL.")
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule
  NumPy)

file(GLOB sources CONFIGURE_DEPENDS extension/*.c)
Python_add_library(_core MODULE USE_SABI 3.11 WITH_SOABI ${sources})
target_include_directories(_core SYSTEM PRIVATE ${Python_NumPy_INCLUDE_DIRS})
target_link_libraries(_core PRIVATE tensift_static)

if(TARGET tensift_cuda)
  target_sources(_core PRIVATE extension/cuda/driver.c)
  target_compile_definitions(_core PRIVATE TENSIFT_WITH_DRIVER)
  target_include_directories(_core SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
endif()

# Only the init function is exported, so that another copy of the library can share the process.
if(APPLE)
  target_link_options(_core PRIVATE LINKER:-exported_symbol,_PyInit__core)
else()
  target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
endif()

install(TARGETS _core LIBRARY DESTINATION tensift COMPONENT python)
if(TARGET tensift_onnxruntime)
  add_dependencies(_core tensift_onnxruntime)
  install(TARGETS tensift_onnxruntime LIBRARY DESTINATION tensift COMPONENT python)
endif()
