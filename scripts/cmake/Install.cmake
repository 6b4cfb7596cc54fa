# The installed tree, which can be moved. The build tree gets the same shape, so that it can stand
# in for one.

include(CMakePackageConfigHelpers)
find_package(verilator REQUIRED)

set(data share/nicasim)
set(package lib/cmake/nicasim)
set(cxx_libraries nicasim-kit nicasim-model nicasim-verilated nicasim_connect nicasim_guest)

# Each file keeps its path in the checkout, under `destination`.
function(nicasim_install_in_place destination)
  foreach(file ${ARGN})
    get_filename_component(folder ${file} DIRECTORY)
    install(FILES ${file} DESTINATION ${destination}/${folder})
  endforeach()
endfunction()

# Programs, and what they load.
get_property(products GLOBAL PROPERTY NICASIM_PRODUCTS)
get_target_property(plugins ikernels MANUALLY_ADDED_DEPENDENCIES)
set_target_properties(${products} PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
set_target_properties(${plugins} PROPERTIES INSTALL_RPATH $ORIGIN/../..)
list(REMOVE_ITEM products nica ${cxx_libraries})
install(TARGETS ${products})
install(PROGRAMS sim/cli/nicasim-rsh TYPE BIN)
install(TARGETS ${plugins} DESTINATION lib/nicasim/ikernels)

# Libraries. The C interface is stable; those in C++ change with each minor version.
set_target_properties(nica PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
foreach(name kit model verilated)
  set_target_properties(nicasim-${name} PROPERTIES
    EXPORT_NAME ${name}
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endforeach()
foreach(name connect guest)
  set_target_properties(nicasim_${name} PROPERTIES EXPORT_NAME ${name})
endforeach()
foreach(library ${cxx_libraries})
  target_compile_features(${library} INTERFACE cxx_std_20)
endforeach()
install(TARGETS nica EXPORT nicasim INCLUDES DESTINATION include)
install(TARGETS ${cxx_libraries} EXPORT nicasim INCLUDES DESTINATION include/nicasim)

# Headers.
file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     driver/abi/unique_fd.h host/connect/*.h host/guest/*.h hw/*.h sim/core/*.h sim/fpga/*.h
     sim/fpga/plugin/*.h sim/kit/*.h sim/*/plugin.h)
nicasim_install_in_place(include/nicasim ${headers})
install(FILES ${NICASIM_GENERATED_DIR}/hw/registers.h DESTINATION include/nicasim/hw)
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/ DESTINATION include)

# RTL, views, and what builds a plug-in.
install(DIRECTORY hw waveforms DESTINATION ${data} USE_SOURCE_PERMISSIONS
        PATTERN CMakeLists.txt EXCLUDE)
file(GLOB_RECURSE mains CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} sim/*_main.cpp)
nicasim_install_in_place(${data} ${mains})
install(DIRECTORY scripts/registers DESTINATION ${data}/scripts PATTERN __pycache__ EXCLUDE)
install(FILES scripts/generate_registers.py DESTINATION ${data}/scripts)
install(DIRECTORY scripts/cmake DESTINATION ${data}/scripts
        REGEX "/(Conventions|Dependencies|Install)\\.cmake$|\\.in$" EXCLUDE)
install(DIRECTORY docs DESTINATION share/doc/nicasim)
install(FILES LICENSE README.md DESTINATION share/doc/nicasim)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${data})
foreach(folder hw waveforms)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/${data}/${folder} SYMBOLIC)
endforeach()

# The CMake package, for each of the two trees.
function(nicasim_package_config output data_folder include_folder)
  configure_file(scripts/cmake/nicasimConfig.cmake.in ${output}/nicasimConfig.cmake @ONLY)
  write_basic_package_version_file(${output}/nicasimConfigVersion.cmake
                                   COMPATIBILITY SameMinorVersion)
endfunction()

nicasim_package_config(${PROJECT_BINARY_DIR}/${package} ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR})
export(EXPORT nicasim NAMESPACE nicasim::
       FILE ${PROJECT_BINARY_DIR}/${package}/nicasimTargets.cmake)

set(prefix "\${CMAKE_CURRENT_LIST_DIR}/../../..")
nicasim_package_config(${PROJECT_BINARY_DIR}/to-install ${prefix}/${data} ${prefix}/include/nicasim)
install(DIRECTORY ${PROJECT_BINARY_DIR}/to-install/ DESTINATION ${package})
install(EXPORT nicasim NAMESPACE nicasim:: FILE nicasimTargets.cmake DESTINATION ${package})

# nicasim_pkg_config(NAME DESCRIPTION REQUIRES INCLUDE_FOLDER LIBRARIES)
function(nicasim_pkg_config name description requires include_folder libraries)
  configure_file(scripts/cmake/library.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION lib/pkgconfig)
endfunction()

nicasim_pkg_config(nica "Ikernels and custom rings of a NICA SmartNIC" "libibverbs uuid"
                   include -lnica)
nicasim_pkg_config(nicasim-connect "Connects RDMA queue pairs" "libibverbs librdmacm"
                   include/nicasim "-lnicasim_connect -pthread")
nicasim_pkg_config(nicasim-guest "RDMA on a guest's memory" libibverbs
                   include/nicasim -lnicasim_guest)
