nicasim_test(netlink_test SOURCES netlink_test.cpp LIBRARIES nicasim_netlink)
add_subdirectory(verbs)
nicasim_test(manager_test SOURCES manager_test.cpp LIBRARIES nicasim_manager)
