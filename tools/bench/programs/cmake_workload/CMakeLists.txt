# A made-up project for CMake to configure and generate: -DSEED=N chooses its components, and
# -DROUNDS=N says how many there are. Nothing is ever compiled.
cmake_minimum_required(VERSION 3.20)

# With these stand-ins, the work stays inside the cmake process.
set(CMAKE_MAKE_PROGRAM "${CMAKE_SOURCE_DIR}/ninja.sh" CACHE FILEPATH "")
include(compiler.cmake)
project(Workload VERSION 1.${SEED}.0 LANGUAGES CXX)

include(GNUInstallDirs)
include(FindPackageHandleStandardArgs)
include(manifests.cmake)
include(components.cmake)

enable_testing()
# Seeds the generator that the later calls use.
string(RANDOM RANDOM_SEED ${SEED} ignored)

foreach(number RANGE 1 ${ROUNDS})
  make_up_manifest(${number} manifest)
  add_component("${manifest}")
endforeach()
write_report("${CMAKE_BINARY_DIR}/report.txt")
