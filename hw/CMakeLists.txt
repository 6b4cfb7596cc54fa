include(Registers)

set(shipped passthrough threshold echo)
list(TRANSFORM shipped REPLACE ".+" "${CMAKE_CURRENT_SOURCE_DIR}/ikernels/\\0/ikernel.toml"
     OUTPUT_VARIABLE descriptions)

set(generated ${PROJECT_BINARY_DIR}/generated)
nicasim_generate(cpp ${generated}/hw/registers.h ${descriptions})
add_library(nicasim_registers INTERFACE ${generated}/hw/registers.h)
target_include_directories(nicasim_registers INTERFACE ${PROJECT_SOURCE_DIR} ${generated})

nicasim_generate(docs ${generated}/registers.md ${descriptions})
add_custom_target(generated-docs ALL DEPENDS ${generated}/registers.md)
add_custom_target(register-docs
  COMMAND ${CMAKE_COMMAND} -E copy ${generated}/registers.md ${PROJECT_SOURCE_DIR}/docs
  DEPENDS generated-docs VERBATIM)
