file(GLOB sources CONFIGURE_DEPENDS core/*.c ops/*.c cpu/*.c cpu/*/*.c cpu/kernels/*/*.c)

# Only a tier's own files may use its instructions; kernels/dispatch.c picks one at run time.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  list(FILTER sources EXCLUDE REGEX "/neon\\.c$")
  set(avx2_flags -mavx2 -mbmi -mbmi2 -mpopcnt -mf16c)
  set(avx512_flags ${avx2_flags} -mavx512bw -mavx512dq -mavx512vl -mavx512vbmi2)
  foreach(tier avx2 avx512)
    file(GLOB_RECURSE files cpu/kernels/${tier}.c)
    set_source_files_properties(${files} PROPERTIES COMPILE_OPTIONS "${${tier}_flags}")
  endforeach()
  # Workers write buckets that other cores have just read, so a prefetch must ask for ownership.
  set_property(SOURCE cpu/kernels/table/avx2.c cpu/kernels/table/avx512.c
    APPEND PROPERTY COMPILE_OPTIONS -mprfchw)
else()
  list(FILTER sources EXCLUDE REGEX "/avx(2|512)\\.c$")
endif()

# Everything but core/backend.c, which names the back ends, is the same whichever are linked in.
list(FILTER sources EXCLUDE REGEX "/core/backend\\.c$")
add_library(tensift_objects OBJECT ${sources})
target_include_directories(tensift_objects PUBLIC . ../include)
target_compile_definitions(tensift_objects PUBLIC _GNU_SOURCE)

add_library(tensift SHARED)
add_library(tensift_static STATIC)
foreach(library tensift tensift_static)
  target_sources(${library} PRIVATE core/backend.c $<TARGET_OBJECTS:tensift_objects>)
  target_include_directories(${library} PRIVATE .
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME tensift)
  add_library(tensift::${library} ALIAS ${library})
endforeach()
set_target_properties(tensift PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
# The pool's threads may outlive a dlclose, so their code has to stay mapped.
target_link_options(tensift PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:-z,nodelete>)

if(TENSIFT_CUDA AND CMAKE_CUDA_COMPILER)
  add_subdirectory(cuda)
endif()
