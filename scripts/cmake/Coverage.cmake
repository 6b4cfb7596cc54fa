# Models that count the lines they run, for scripts/coverage.

# When Verilator 5.006 splits a process, it may leave a count without the value that decides it.
set(NICASIM_COVERAGE_ARGUMENTS --coverage-line -fno-split)

# nicasim_count_lines(TARGET FOLDER CLASS): for a model that is Verilated with those arguments.
function(nicasim_count_lines target folder class)
  set(script ${PROJECT_SOURCE_DIR}/tests/coverage/Instrument.cmake)
  add_custom_command(OUTPUT ${folder}/cycle.cpp APPEND
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} -DMODEL=${class} -P ${script} DEPENDS ${script})
  target_link_libraries(${target} PRIVATE nicasim-coverage)
  set_source_files_properties(${folder}/cycle.cpp PROPERTIES COMPILE_OPTIONS "-w;-Og")
endfunction()
