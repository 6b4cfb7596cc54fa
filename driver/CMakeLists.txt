add_subdirectory(abi)
add_subdirectory(verbs)
add_subdirectory(manager)
