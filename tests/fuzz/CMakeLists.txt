# Without HIGHWATER_FUZZ the sources are only compiled, so that they stay in step and are linted.
function(add_fuzzers source)
  add_library(hw_${source} OBJECT ${source}.cpp)
  target_link_libraries(hw_${source} PUBLIC hw_output hw_readers)
  target_compile_definitions(hw_${source} PRIVATE HIGHWATER_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
  if(HIGHWATER_FUZZ)
    foreach(name IN LISTS ARGN)
      add_executable(fuzz_${name})
      target_link_libraries(fuzz_${name} PRIVATE hw_${source})
      target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    endforeach()
  endif()
endfunction()

# By their keys in core/readers/format.cpp. A program's name tells it which format is its own.
add_fuzzers(fuzz_reader snapshot_pickle snapshot_json snapshot_html profiler_trace rollout tensorboard wandb json_table
  json_lines config csv json_log text_log notes archive digest)
add_fuzzers(fuzz_stored workspace digest_records digest_extract)
