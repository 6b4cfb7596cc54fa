add_subdirectory(base)
add_subdirectory(abi)
add_subdirectory(card)
add_subdirectory(manager)

# What is preloaded on simulated hosts.
if(NICASIM_SIMULATOR)
  add_subdirectory(preload)
  add_subdirectory(verbs)
  add_subdirectory(clock)
  add_subdirectory(cm)
  add_subdirectory(names)
endif()
