# The Debian package: what Install.cmake installs, and what Debian's policy adds. packaging/build-deb builds it.
if(NOT HIGHWATER_WINDOW OR NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  return()
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "Highwater maintainers <maintainers@users.noreply.highwater.example>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "viewer that shows why a training run ran out of GPU memory")
set(CPACK_PACKAGE_DESCRIPTION "Highwater reads PyTorch memory snapshots, profiler traces, training logs and
tables of metrics. It tells which step failed, which sample did it, where the
bytes went, and what will cure it, in a window or on the command line.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS fonts-inter) # the views are laid out for it
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "qt6-qpa-plugins, qt6-wayland")
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_COMPONENTS_ALL Unspecified deb)

string(TIMESTAMP CHANGELOG_DATE "%a, %d %b %Y %H:%M:%S +0000" UTC)
configure_file(packaging/deb/changelog.in deb/changelog @ONLY)
execute_process(COMMAND gzip -9nf "${PROJECT_BINARY_DIR}/deb/changelog" COMMAND_ERROR_IS_FATAL ANY)
install(FILES packaging/deb/copyright "${PROJECT_BINARY_DIR}/deb/changelog.gz" TYPE DOC COMPONENT deb EXCLUDE_FROM_ALL)
install(FILES "${PROJECT_BINARY_DIR}/usage/_highwater" DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions"
  COMPONENT deb EXCLUDE_FROM_ALL)

include(CPack)
