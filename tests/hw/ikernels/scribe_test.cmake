nicasim_ikernel(scribe ikernels/scribe ${PROJECT_BINARY_DIR}/tests/ikernels)
target_link_libraries(scribe_test PRIVATE ikernel-scribe-description)
target_compile_definitions(scribe_test PRIVATE NICASIM_IKERNEL="$<TARGET_FILE:ikernel-scribe-model>")
add_dependencies(scribe_test ikernel-scribe-model)
