# nicasim_generate(FORM OUTPUT [ikernel.toml...]): a file made from the register descriptions.
function(nicasim_generate form output)
  file(GLOB modules ${NICASIM_DATA_DIR}/scripts/registers/*.py)
  set(script ${NICASIM_DATA_DIR}/scripts/generate_registers.py)
  add_custom_command(
    OUTPUT ${output}
    COMMAND Python3::Interpreter -B ${script} ${form} ${output} ${ARGN}
    DEPENDS ${script} ${modules} ${NICASIM_DATA_DIR}/hw/shell/registers.toml ${ARGN}
    VERBATIM)
endfunction()
