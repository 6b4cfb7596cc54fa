include(Nic)

set(example ${PROJECT_SOURCE_DIR}/hw/examples/rdma_writer)
nicasim_nic(writer512 SOURCES ${example}/rdma_writer.sv PARAMETERS DATA_WIDTH=512)
nicasim_nic(mirror SOURCES mirror.v)

add_custom_target(lint-rdma_writer
  COMMAND ${NICASIM_VERILATOR} --lint-only -Wall -y ${example} ${example}/rdma_writer.sv VERBATIM)
add_dependencies(lint-rtl lint-rdma_writer)
