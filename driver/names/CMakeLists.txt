nicasim_library(nicasim-names SHARED SOURCES files.cpp names.cpp PRIVATE ${CMAKE_DL_LIBS})
# Fortified headers define some of the functions that it replaces.
target_compile_options(nicasim-names PRIVATE -U_FORTIFY_SOURCE)
