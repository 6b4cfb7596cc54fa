include_guard(GLOBAL)

set(NICASIM_GENERATED_DIR ${PROJECT_BINARY_DIR}/generated CACHE INTERNAL "")
set(NICASIM_PYTHON ${Python3_EXECUTABLE} CACHE INTERNAL "")

# nicasim_generate(FORM OUTPUT [ikernel.toml...]): a file made from the register descriptions.
function(nicasim_generate form output)
  file(GLOB modules ${NICASIM_DATA_DIR}/scripts/registers/*.py)
  set(script ${NICASIM_DATA_DIR}/scripts/generate_registers.py)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${NICASIM_PYTHON} -B ${script} ${form} ${output} ${ARGN}
    DEPENDS ${script} ${modules} ${NICASIM_DATA_DIR}/hw/shell/registers.toml ${ARGN}
    VERBATIM)
endfunction()
