# As RunVerilator.cmake, and also lists the top module's ports.

include(${CMAKE_CURRENT_LIST_DIR}/RunVerilator.cmake)

# The header declares a port as VL_IN8(&name,MSB,LSB), with another suffix for other widths.
file(READ ${FOLDER}/Vnic.h header)
set(declaration "VL_(IN|OUT)[0-9W]*\\(&([A-Za-z0-9_]+),(-?[0-9]+),(-?[0-9]+)")
string(REGEX MATCHALL "${declaration}" declarations "${header}")
set(ports "")
foreach(port IN LISTS declarations)
  string(REGEX MATCH "${declaration}" port "${port}")
  string(COMPARE EQUAL ${CMAKE_MATCH_1} IN is_input)
  math(EXPR width "(${CMAKE_MATCH_3}) - (${CMAKE_MATCH_4}) + 1")
  set(member ${CMAKE_MATCH_2})
  # Verilator disguises double underscores and the keywords of C++.
  string(REPLACE "__05F" "_" name ${member})
  string(REPLACE "__SYM__" "" name ${name})
  string(APPEND ports "NICASIM_PORT(\"${name}\", ${member}, ${is_input} != 0, ${width})\n")
endforeach()
file(WRITE ${FOLDER}/ports.inc "${ports}")
