# The threshold ikernel with one line changed, for a replay to find the difference.
set(original ${PROJECT_SOURCE_DIR}/hw/ikernels/threshold)
set(copy ${CMAKE_CURRENT_BINARY_DIR}/strict_threshold)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
             ${original}/threshold.sv ${original}/ikernel.toml)

file(READ ${original}/threshold.sv rtl)
string(REPLACE "value >= current.threshold" "value > current.threshold" rtl "${rtl}")
string(REGEX REPLACE "(module|import) threshold" "\\1 strict_threshold" rtl "${rtl}")
file(CONFIGURE OUTPUT ${copy}/strict_threshold.sv CONTENT "${rtl}" @ONLY)

file(READ ${original}/ikernel.toml description)
string(REPLACE "name = \"threshold\"" "name = \"strict_threshold\"" description "${description}")
file(CONFIGURE OUTPUT ${copy}/ikernel.toml CONTENT "${description}" @ONLY)

nicasim_ikernel(strict_threshold ${copy} ${PROJECT_BINARY_DIR}/tests/ikernels)
