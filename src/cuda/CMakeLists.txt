# Before this, CUB's scan takes its count as an int, and would cut ours short without a word.
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12.8)
  message(WARNING "Leaving the CUDA back end out: it needs nvcc 12.8 or later, "
    "and ${CMAKE_CUDA_COMPILER} is ${CMAKE_CUDA_COMPILER_VERSION}")
  return()
endif()

# nvcc reads CUDA's headers again for each file and architecture, which takes longer than most of
# our files do. So each folder is compiled as one file.
set(sources)
foreach(folder . select dedupe scatter segment softmax top_k)
  file(GLOB includes CONFIGURE_DEPENDS ${folder}/*.cu)
  list(TRANSFORM includes REPLACE "(.+)" "#include \"\\1\"\n")
  string(JOIN "" text ${includes})
  string(REPLACE "." common name ${folder})
  file(CONFIGURE OUTPUT ${name}.cu CONTENT "${text}")
  list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/${name}.cu)
endforeach()
add_library(tensift_cuda OBJECT ${sources})
target_include_directories(tensift_cuda PRIVATE .. ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(tensift_cuda PRIVATE CCCL_DISABLE_NVTX)
# Fusing a multiply and an add, or flushing subnormals, would change a result's bits.
target_compile_options(tensift_cuda PRIVATE --fmad=false --ftz=false -Xcompiler=-Wall,-Wextra
  $<$<BOOL:${TENSIFT_WERROR}>:-Xcompiler=-Werror>)
set_target_properties(tensift_cuda PROPERTIES CUDA_STANDARD 17 CUDA_VISIBILITY_PRESET hidden)

# The static runtime looks for the driver at its first call, so the library loads without one.
foreach(library tensift tensift_static)
  target_sources(${library} PRIVATE $<TARGET_OBJECTS:tensift_cuda>)
  target_compile_definitions(${library} PRIVATE TSF_WITH_CUDA)
  set_target_properties(${library} PROPERTIES CUDA_RUNTIME_LIBRARY Static)
endforeach()

# A program in plain C does not know what CUDA code needs, so the static library brings it along.
find_library(cuda_runtime cudart_static REQUIRED NO_CACHE PATH_SUFFIXES lib64 lib
  HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} ${CMAKE_CUDA_COMPILER_LIBRARY_ROOT})
file(REAL_PATH ${cuda_runtime} cuda_runtime)
target_link_libraries(tensift_static PRIVATE ${cuda_runtime} stdc++ dl rt)

# The runtime and CUB's templates ask to be visible whatever the preset.
target_link_options(tensift PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
