# One slot for every ikernel that is a C++ model, so that building those is one short compilation.
nicasim_model(model_slot TOP slot
  SOURCES ${PROJECT_SOURCE_DIR}/hw/dpi/dpi_ikernel.sv ${PROJECT_SOURCE_DIR}/hw/shell/slot/slot.sv
  ARGUMENTS -DNICA_IKERNEL=dpi_ikernel -DNICA_OPTIONAL_DEBUG_ASSERTS)

nicasim_library(nicasim-model SHARED
  SOURCES model_runner.cpp model_slot.cpp
  PRIVATE model_slot nicasim_registers Boost::context fmt::fmt)
set_target_properties(nicasim-model PROPERTIES CXX_VISIBILITY_PRESET hidden)
add_library(nicasim::model ALIAS nicasim-model)
