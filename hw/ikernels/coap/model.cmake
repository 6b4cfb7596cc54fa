target_link_libraries(ikernel-coap-model PRIVATE OpenSSL::Crypto)
