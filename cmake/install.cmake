# What `cmake --install` puts in place. Nothing in it names the prefix, so the tree can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(FILES include/tensift.h include/tensift_arrow.h TYPE INCLUDE)
install(TARGETS tensift tensift_static EXPORT tensift INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(TARGET tensift_onnxruntime)
  install(TARGETS tensift_onnxruntime DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tensift)
install(EXPORT tensift NAMESPACE tensift:: FILE tensift-targets.cmake DESTINATION ${package_folder})
# The interface only ever grows, so any later version will do.
write_basic_package_version_file(tensift-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/tensift-config.cmake ${PROJECT_BINARY_DIR}/tensift-config-version.cmake
  DESTINATION ${package_folder})

# pkg-config gets the static library's link needs from its target, so they are written once.
get_target_property(static_needs tensift_static LINK_LIBRARIES)
list(FILTER static_needs EXCLUDE REGEX "^::@") # marks those added from another folder
list(TRANSFORM static_needs PREPEND -l REGEX "^[a-z+]+$")
list(TRANSFORM static_needs REPLACE "^Threads::Threads$" -pthread)
list(JOIN static_needs " " static_needs)
file(RELATIVE_PATH headers_from_libraries
  ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/tensift.pc.in tensift.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tensift.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
