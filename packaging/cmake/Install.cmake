# What `cmake --install` installs, and so what the .deb holds.
include(GNUInstallDirs)
set(CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(data "${CMAKE_INSTALL_DATADIR}")

install(TARGETS highwater-cli)
install(FILES README.md TYPE DOC)
install(FILES LICENSE TYPE DOC COMPONENT outside-deb)
install(DIRECTORY docs TYPE DOC FILES_MATCHING PATTERN *.md PATTERN *.png)

# The program writes its own manual page and completions, so that they cannot differ from its --help.
set(usage "${PROJECT_BINARY_DIR}/usage")
add_custom_command(OUTPUT "${usage}/highwater.1.gz" "${usage}/highwater" "${usage}/_highwater"
  COMMAND highwater-cli --generate man > highwater.1
  COMMAND gzip -9nf highwater.1
  COMMAND highwater-cli --generate bash > highwater
  COMMAND highwater-cli --generate zsh > _highwater
  DEPENDS highwater-cli
  WORKING_DIRECTORY "${usage}")
file(MAKE_DIRECTORY "${usage}")
add_custom_target(usage ALL DEPENDS "${usage}/highwater.1.gz")
foreach(program highwater highwater-cli)
  install(FILES "${usage}/highwater.1.gz" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1" RENAME ${program}.1.gz)
  install(FILES "${usage}/highwater" DESTINATION "${data}/bash-completion/completions" RENAME ${program})
endforeach()
install(FILES "${usage}/_highwater" DESTINATION "${data}/zsh/site-functions" COMPONENT outside-deb)

if(HIGHWATER_WINDOW)
  install(TARGETS highwater)
endif()
if(HIGHWATER_WINDOW AND NOT APPLE)
  install(FILES packaging/desktop/highwater.desktop DESTINATION "${data}/applications")
  install(FILES packaging/desktop/highwater.xml DESTINATION "${data}/mime/packages")
  install(FILES resources/icon.svg DESTINATION "${data}/icons/hicolor/scalable/apps" RENAME highwater.svg)
  install(FILES resources/icon.png DESTINATION "${data}/icons/hicolor/128x128/apps" RENAME highwater.png)
endif()
