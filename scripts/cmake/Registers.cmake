# nicasim_generate(FORM OUTPUT [ikernel.toml...]): a file made from the register descriptions.
function(nicasim_generate form output)
  file(GLOB modules ${PROJECT_SOURCE_DIR}/scripts/registers/*.py)
  set(script ${PROJECT_SOURCE_DIR}/scripts/generate_registers.py)
  add_custom_command(
    OUTPUT ${output}
    COMMAND Python3::Interpreter -B ${script} ${form} ${output} ${ARGN}
    DEPENDS ${script} ${modules} ${PROJECT_SOURCE_DIR}/hw/shell/registers.toml ${ARGN}
    VERBATIM)
endfunction()
