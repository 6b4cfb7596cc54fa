add_subdirectory(abi)
add_subdirectory(verbs)
add_subdirectory(manager)
add_subdirectory(names)
