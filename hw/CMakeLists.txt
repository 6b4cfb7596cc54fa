include(Ikernel)

# In the order of their slots: these three, then every other folder with a description.
set(first passthrough threshold echo)
file(GLOB found CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/ikernels ikernels/*/ikernel.toml)
list(TRANSFORM found REPLACE "/.*" "")
set(shipped ${first} ${found})
list(REMOVE_DUPLICATES shipped)
list(TRANSFORM shipped REPLACE ".+" "${CMAKE_CURRENT_SOURCE_DIR}/ikernels/\\0/ikernel.toml"
     OUTPUT_VARIABLE descriptions)

set(generated ${PROJECT_BINARY_DIR}/generated)
nicasim_generate(cpp ${generated}/hw/registers.h ${descriptions})
add_library(nicasim_registers INTERFACE ${generated}/hw/registers.h)
target_include_directories(nicasim_registers INTERFACE ${PROJECT_SOURCE_DIR} ${generated})

nicasim_generate(docs ${generated}/registers.md ${descriptions})
add_custom_target(generated-docs ALL DEPENDS ${generated}/registers.md)
add_custom_target(register-docs
  COMMAND ${CMAKE_COMMAND} -E copy ${generated}/registers.md ${PROJECT_SOURCE_DIR}/docs/registers.md
  DEPENDS generated-docs VERBATIM)

add_custom_target(ikernels)
foreach(name ${shipped})
  set(folder ${CMAKE_CURRENT_SOURCE_DIR}/ikernels/${name})
  nicasim_ikernel(${name} ${folder} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/nicasim/ikernels)
  add_dependencies(ikernels ikernel-${name} ikernel-${name}-model)
endforeach()

foreach(name ${first})
  file(GLOB sources CONFIGURE_DEPENDS ikernels/${name}/*.sv)
  list(APPEND ikernel_sources ${generated}/ikernels/${name}/${name}_pkg.sv ${sources})
  list(APPEND ikernel_registers ${name}_registers)
endforeach()

set(dpi dpi/fpga.sv dpi/dpi_source.sv dpi/dpi_sink.sv dpi/dpi_axil_initiator.sv dpi/dpi_dram.sv)
list(TRANSFORM dpi PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
nicasim_model(fpga TOP fpga SOURCES ${dpi} ${CMAKE_CURRENT_SOURCE_DIR}/dpi/dpi_slots.sv)

# The synthesizable top as one model, for tests to hold the plug-ins against.
nicasim_model(single_fpga TOP fpga NO_TRACE
  SOURCES ${ikernel_sources} ${dpi} ${CMAKE_CURRENT_SOURCE_DIR}/nica_top.sv
  ARGUMENTS -DNICA_SINGLE_MODEL
  DEPENDS ${ikernel_registers})
set_target_properties(single_fpga PROPERTIES EXCLUDE_FROM_ALL ON)
