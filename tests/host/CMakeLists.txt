nicasim_test(host_test SOURCES connect_test.cpp guest_memory_test.cpp
             LIBRARIES nicasim_connect nicasim_guest)

# These need an RDMA device, so tests/system runs them inside a testbed.
nicasim_program(host_device_test SOURCES connect_device_test.cpp guest_device_test.cpp
                LIBRARIES nicasim_verbs_examples GTest::gmock_main)
target_compile_options(host_device_test PRIVATE -O0)
nicasim_program(perftest_peer SOURCES perftest_peer.cpp LIBRARIES nicasim_verbs_examples)
