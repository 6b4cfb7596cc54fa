add_executable(write-reference main.cpp counters_page.cpp parameters_page.cpp)
nicasim_conventions(write-reference)
target_link_libraries(write-reference PRIVATE nicasim_config nicasim_feed nicasim_inline)
set_target_properties(write-reference PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

if(NOT CMAKE_CROSSCOMPILING)
  set(pages ${NICASIM_GENERATED_DIR}/parameters.md ${NICASIM_GENERATED_DIR}/counters.md)
  add_custom_command(OUTPUT ${pages} COMMAND write-reference ${NICASIM_GENERATED_DIR}
                     DEPENDS write-reference VERBATIM)
  add_custom_target(reference-pages ALL DEPENDS ${pages})
  add_custom_target(reference-docs
    COMMAND ${CMAKE_COMMAND} -E copy ${pages} ${PROJECT_SOURCE_DIR}/docs VERBATIM)
  add_dependencies(reference-docs reference-pages)
endif()
