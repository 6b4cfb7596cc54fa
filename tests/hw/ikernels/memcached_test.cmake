target_sources(memcached_test PRIVATE ${CMAKE_CURRENT_LIST_DIR}/memcached/random_test.cpp)
