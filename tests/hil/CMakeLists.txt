add_library(innova-stand-in MODULE innova_stand_in.cpp)
nicasim_conventions(innova-stand-in)
target_link_libraries(innova-stand-in PRIVATE nicasim_simulated_card fmt::fmt ${CMAKE_DL_LIBS})
set_target_properties(innova-stand-in PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
