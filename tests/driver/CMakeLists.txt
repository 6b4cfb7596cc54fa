add_subdirectory(verbs)
