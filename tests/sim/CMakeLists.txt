nicasim_test(fabric_test SOURCES link_test.cpp scheduler_test.cpp
             LIBRARIES nicasim_fabric nicasim_scheduler)
