nicasim_library(nicasim_inline
  SOURCES card_gateway.cpp inline_card.cpp
  PUBLIC nicasim_loop nicasim_pacing nicasim_secure_channel)
