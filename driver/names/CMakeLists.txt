nicasim_library(nicasim-names SHARED SOURCES names.cpp PRIVATE ${CMAKE_DL_LIBS})
