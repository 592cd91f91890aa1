# add_layer(TARGET FOLDER [EXCEPT subfolder] [USES public...] [PRIVATE private...])
#
# A static library of the sources in FOLDER, which is relative to the project. A layer sees its own headers and
# those of the layers that it USES, and no others: each gets an include directory that links to its folder alone.
function(add_layer target folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "EXCEPT" "USES;PRIVATE")
  set(source "${PROJECT_SOURCE_DIR}/${folder}")
  file(GLOB_RECURSE files CONFIGURE_DEPENDS "${source}/*.cpp" "${source}/*.h")
  if(arg_EXCEPT)
    list(FILTER files EXCLUDE REGEX "/${folder}/${arg_EXCEPT}/")
  endif()
  add_library(${target} STATIC ${files})

  set(root "${PROJECT_BINARY_DIR}/include/${target}")
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY "${root}/${parent}")
  file(CREATE_LINK "${source}" "${root}/${folder}" SYMBOLIC)
  target_include_directories(${target} PUBLIC "${root}")
  target_link_libraries(${target} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
endfunction()
