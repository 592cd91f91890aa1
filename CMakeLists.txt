cmake_minimum_required(VERSION 3.25)
project(highwater VERSION 0.1.0 LANGUAGES CXX)

option(HIGHWATER_WINDOW "Build highwater, which needs Qt, besides highwater-cli" ON)
option(HIGHWATER_TESTS "Build the tests, which need Qt" OFF)
option(HIGHWATER_FUZZ "Build the fuzzers, with clang, and everything under ASan and UBSan" OFF)
set(HIGHWATER_SANITIZE "" CACHE STRING "Build everything with these sanitizers, such as address,undefined")
option(HIGHWATER_WERROR "Treat warnings as errors" OFF)
option(CMAKE_UNITY_BUILD "Compile several sources at a time, so that they share the work on their headers" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 24)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${HIGHWATER_WERROR})
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
# GCC 12 raises the last two falsely, inside std::string and std::optional.
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-missing-field-initializers
  "$<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition;-Wno-restrict;-Wno-maybe-uninitialized>")
add_link_options("$<$<PLATFORM_ID:Linux>:LINKER:-z,relro,-z,now>")

if(HIGHWATER_FUZZ)
  add_compile_options(-O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
    -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

if(HIGHWATER_SANITIZE)
  # Unoptimised, the tests that run the simulator take 60 times as long as usual.
  add_compile_options(-O1 -g1 -fsanitize=${HIGHWATER_SANITIZE} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${HIGHWATER_SANITIZE})
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

include(packaging/cmake/Layer.cmake)

add_subdirectory(resources)
add_subdirectory(core)
if(APPLE)
  target_link_libraries(hw_text PRIVATE absl::strings) # for real.cpp
endif()
if(HIGHWATER_WINDOW)
  # QCustomPlot's package needs Qt's to be found first.
  find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets PrintSupport)
  find_package(QCustomPlotQt6 REQUIRED)
  set(CMAKE_AUTOMOC_MOC_OPTIONS -D_GLIBCXX_CONCEPTS) # Qt 6.4's moc cannot parse <concepts>, so it is told to skip it
  add_subdirectory(widgets)
endif()
add_subdirectory(app)
include(packaging/cmake/Install.cmake)
include(packaging/cmake/Deb.cmake)
include(packaging/cmake/Static.cmake)
if(HIGHWATER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(HIGHWATER_FUZZ OR HIGHWATER_TESTS)
  add_subdirectory(tests/fuzz)
endif()
