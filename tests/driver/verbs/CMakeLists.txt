# These need a simulated host, so tests/system/test_verbs.py runs them rather than CTest.
add_library(verbs_cases OBJECT endpoint.cpp features_test.cpp host_test.cpp strictness_test.cpp
  verbs_test.cpp)
nicasim_conventions(verbs_cases)
target_compile_options(verbs_cases PRIVATE -O0)
target_link_libraries(verbs_cases PUBLIC GTest::gmock_main PkgConfig::ibverbs PkgConfig::rdmacm
  ${CMAKE_DL_LIBS})

nicasim_program(verbs_test LIBRARIES verbs_cases)
# The sanitizer's runtime is what could clash with the preload, and it finds leaks.
nicasim_program(verbs_test_asan LIBRARIES verbs_cases)
target_link_options(verbs_test_asan PRIVATE -fsanitize=address)
