# It has its own copy of the CPU library, so it is one file to deploy, and carries no GPU code.
add_library(tensift_onnxruntime MODULE contexts.c kernel.c mean.c operators.c register.c
  ${PROJECT_SOURCE_DIR}/src/core/backend.c)
target_link_libraries(tensift_onnxruntime PRIVATE tensift_objects Threads::Threads)
target_link_options(tensift_onnxruntime PRIVATE
  LINKER:-z,nodelete LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
