set(rtl ${PROJECT_SOURCE_DIR}/hw/ikernels/coap)
# Without a shell around them, some of the shared packages' constants go unused.
nicasim_model(coap_hashes TOP hashes NO_TRACE
  SOURCES ${CMAKE_CURRENT_LIST_DIR}/coap/hashes.sv ${rtl}/coap_hmac.sv ${rtl}/coap_sha256.sv
          ${rtl}/coap_sha256_core.sv
  ARGUMENTS -Wno-UNUSEDPARAM)

target_sources(coap_test PRIVATE ${CMAKE_CURRENT_LIST_DIR}/coap/hash_vectors.cpp
                                 ${CMAKE_CURRENT_LIST_DIR}/coap/requests.cpp)
target_link_libraries(coap_test PRIVATE coap_hashes OpenSSL::Crypto)
