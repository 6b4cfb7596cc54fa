# cmake -DVERILATOR=... -DARGUMENTS=... -DFOLDER=... -P RunVerilator.cmake
#
# The names of Verilator's files depend on the design. This gathers them into three translation
# units with fixed names, so that the build needs no second configure step and parses the
# runtime's headers three times only.

file(REMOVE_RECURSE ${FOLDER})
file(MAKE_DIRECTORY ${FOLDER})
execute_process(COMMAND ${VERILATOR} --Mdir ${FOLDER} ${ARGUMENTS} COMMAND_ERROR_IS_FATAL ANY)

file(GLOB sources RELATIVE ${FOLDER} ${FOLDER}/*.cpp)
foreach(source ${sources})
  if(source MATCHES "__Slow|__Syms")
    set(unit setup)
  elseif(source MATCHES "__Trace")
    set(unit trace)
  else()
    set(unit cycle)
  endif()
  string(APPEND ${unit} "#include \"${source}\"\n")
endforeach()
foreach(unit setup trace cycle)
  file(WRITE ${FOLDER}/${unit}.cpp "${${unit}}")
endforeach()
