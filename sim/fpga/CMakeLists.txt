# Verilator's runtime is built once, as a library that the simulator and every plug-in share.
set(include ${NICASIM_VERILATOR_ROOT}/include)

# Its tracer reads past the end of its list of chosen signals, and may crash, when only an early
# scope is chosen. So that part is built from a mended copy.
set(mended ${CMAKE_CURRENT_BINARY_DIR}/mended)
file(READ ${include}/verilated_trace_imp.h tracer)
string(REPLACE "m_sigs_enabledVec.reserve(" "m_sigs_enabledVec.resize(" tracer "${tracer}")
file(CONFIGURE OUTPUT ${mended}/verilated_trace_imp.h CONTENT "@tracer@" @ONLY)
configure_file(${include}/verilated_fst_c.cpp ${mended}/verilated_fst_c.cpp COPYONLY)

set(runtime ${include}/verilated.cpp ${include}/verilated_dpi.cpp ${mended}/verilated_fst_c.cpp
            ${include}/verilated_threads.cpp)
set_source_files_properties(${runtime} PROPERTIES COMPILE_OPTIONS
                            "-w;-g0;-O1;-include;${CMAKE_CURRENT_SOURCE_DIR}/runtime/hooks.h")
nicasim_library(nicasim-verilated SHARED SOURCES ${runtime} runtime/hooks.cpp runtime/write_watch.cpp
                PRIVATE ZLIB::ZLIB Threads::Threads)
target_include_directories(nicasim-verilated SYSTEM PUBLIC $<BUILD_INTERFACE:${include}>
                                                           $<BUILD_INTERFACE:${include}/vltstd>)
target_compile_definitions(nicasim-verilated PRIVATE VL_USER_STOP VL_USER_FATAL VL_USER_FINISH
                                                     VL_PRINTF=nicasim_rtl_printf)
target_link_options(nicasim-verilated PRIVATE LINKER:--wrap=fflush,--wrap=fclose,--wrap=mmap)
target_compile_options(nicasim-verilated PUBLIC -ftls-model=initial-exec)
add_library(nicasim::verilated ALIAS nicasim-verilated)

# Verilator used to carry GTKWave's FST library. Its own writer needs LZ4, cannot read, and is
# mended to tell of a failed write.
if(EXISTS ${include}/gtkwave/fstapi.h)
  set(fst_reader fst_reader_library.cpp)
else()
  set(fst_reader fst_reader_program.cpp)
  pkg_check_modules(lz4 REQUIRED IMPORTED_TARGET liblz4)
  target_link_libraries(nicasim-verilated PRIVATE PkgConfig::lz4)
  file(READ ${include}/fstcpp/fstcpp_writer.cpp writer)
  string(REPLACE "m_main_fst_file_.close();"
         "m_main_fst_file_.close(); nicasim::fpga::note_write(!m_main_fst_file_);" writer "${writer}")
  file(CONFIGURE OUTPUT ${mended}/fstcpp/fstcpp_writer.cpp
       CONTENT "#include \"sim/fpga/runtime/write_watch.h\"\n@writer@" @ONLY)
endif()

add_subdirectory(plugin)

nicasim_library(nicasim_fpga
  SOURCES bridge.cpp dpi.cpp dram.cpp fpga_device.cpp fpga_design.cpp fst_file.cpp
          hardware_counters.cpp
          mac.cpp rtl_context.cpp shell_events.cpp plugin/plugin.cpp
  PUBLIC nicasim_core nicasim_registers nicasim_wire
  PRIVATE fpga nicasim-verilated ${CMAKE_DL_LIBS})
target_sources(nicasim_fpga PRIVATE ${fst_reader})
add_dependencies(nicasim_fpga ikernels)
