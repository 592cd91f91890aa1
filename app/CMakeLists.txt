find_package(CLI11 REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

add_layer(hw_commands app/commands USES hw_output PRIVATE hw_readers CLI11::CLI11)
set_source_files_properties(commands/command_line.cpp PROPERTIES
  COMPILE_DEFINITIONS HIGHWATER_VERSION="${PROJECT_VERSION}")

add_executable(highwater-cli cli_main.cpp)
target_link_libraries(highwater-cli PRIVATE hw_commands)

if(HIGHWATER_WINDOW)
  add_layer(hw_window app/window USES hw_widgets hw_commands PRIVATE hw_readers)
  set_target_properties(hw_window PROPERTIES AUTOMOC ON)
  add_executable(highwater main.cpp)
  target_link_libraries(highwater PRIVATE hw_window)
endif()
