cmake_minimum_required(VERSION 3.24)

# The version is written in the public header alone.
file(STRINGS include/tensift.h version_lines REGEX "^#define TSF_VERSION_")
string(REGEX MATCHALL "[0-9]+" version_parts "${version_lines}")
list(JOIN version_parts . version)
project(tensift VERSION ${version} LANGUAGES C)

option(TENSIFT_BUILD_TESTS "Build the C tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(TENSIFT_WERROR "Treat warnings as errors" OFF)
option(TENSIFT_CUDA "Build the CUDA back end if nvcc is found" ON)
option(TENSIFT_ONNXRUNTIME "Build the ONNX Runtime operators" ${PROJECT_IS_TOP_LEVEL})
option(TENSIFT_INSTALL "Let cmake --install install the C library" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${TENSIFT_WERROR})

# Contraction would fuse a multiply and an add on some processors, and so change a result's bits.
# A square root that need not set errno is one instruction, and needs no math library.
set(tensift_c_flags -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wvla -ffp-contract=off
  -fno-math-errno)
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${tensift_c_flags}>")

if(TENSIFT_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(TENSIFT_CUDA AND CMAKE_CUDA_COMPILER)
  # An old nvcc would refuse the default GPUs here, before src/cuda could leave the back end out.
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-arch OUTPUT_VARIABLE known_gpus)
  if(known_gpus MATCHES compute_120 AND NOT DEFINED CMAKE_CUDA_ARCHITECTURES
      AND NOT DEFINED ENV{CUDAARCHS})
    # Code for one of these also runs on the later GPUs of its generation. The rest get PTX.
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90 100-real 120-real)
  endif()
  enable_language(CUDA)
endif()

find_package(Threads REQUIRED)
add_subdirectory(src)
if(TENSIFT_ONNXRUNTIME AND NOT APPLE) # its linker has other options
  add_subdirectory(integrations/onnxruntime)
endif()

# SKBUILD is also set when tensift is part of another project's wheel.
if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  add_subdirectory(python)
  return()
endif()
if(TENSIFT_INSTALL)
  include(cmake/install.cmake)
endif()
if(TENSIFT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
