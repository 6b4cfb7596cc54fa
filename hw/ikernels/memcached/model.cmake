target_link_libraries(ikernel-memcached-model PRIVATE ZLIB::ZLIB)
