# cmake -DFOLDER=... -DMODEL=Vname -P Instrument.cmake: makes a Verilated model keep all its counts.

cmake_minimum_required(VERSION 3.22)

# Puts `prologue` at the top of the file, and `statement` before `landmark`.
function(insert file prologue statement landmark)
  file(READ ${FOLDER}/${file} text)
  string(FIND "${text}" "${landmark}" found)
  if(found EQUAL -1)
    message(FATAL_ERROR "${FOLDER}/${file} has no '${landmark}', so this Verilator is not supported")
  endif()
  string(REPLACE "${landmark}" "${statement}\n${landmark}" text "${text}")
  file(WRITE ${FOLDER}/${file} "${prologue}\n${text}")
endfunction()

# The counts die with the model, so its destructor saves them.
insert(${MODEL}.cpp "void nicasim_save_coverage(class VerilatedContext&);"
       "nicasim_save_coverage(*contextp());" "delete vlSymsp;")

# Verilator 5.006 counts the functions of a package that has no state, but never registers the counts.
file(READ ${FOLDER}/${MODEL}__Syms.h instances)
file(GLOB headers RELATIVE ${FOLDER} ${FOLDER}/*_pkg.h)
foreach(header IN LISTS headers)
  get_filename_component(class ${header} NAME_WE)
  if(NOT instances MATCHES "\n +${class} +TOP__")
    insert(${MODEL}__Syms.cpp "#include \"${header}\"" "${class}(this, \"\").__Vconfigure(true);"
           "TOP.__Vconfigure(true);")
  endif()
endforeach()
