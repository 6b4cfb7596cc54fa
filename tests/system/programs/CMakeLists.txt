nicasim_program(cm-churn SOURCES cm_churn.cpp LIBRARIES PkgConfig::rdmacm PkgConfig::ibverbs)
nicasim_program(cm-checks
  SOURCES cm_checks.cpp LIBRARIES PkgConfig::rdmacm PkgConfig::ibverbs GTest::gtest_main)
target_compile_options(cm-checks PRIVATE -O0)
