nicasim_test(cm_test SOURCES rig.cpp identifier_test.cpp limits_test.cpp protocol_test.cpp
             LIBRARIES nicasim_cm nicasim_trace)
target_compile_definitions(cm_test PRIVATE NICASIM_SOFT_ROCE="${PROJECT_SOURCE_DIR}/tests/sim/hca/soft-roce")
