cmake_minimum_required(VERSION 3.25)
project(tilestitch VERSION 0.1.0 LANGUAGES CXX)

option(TILESTITCH_DEVELOP "Define the targets 'tests' and 'benchmarks', and treat warnings as errors" OFF)
set(TILESTITCH_SANITIZE "" CACHE STRING "A value for -fsanitize=")

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Helpers.cmake)

tilestitch_resource(include/tilestitch include/tilestitch)

# Each folder is a part; the order is that of their dependencies.
foreach(part src/base src/stitch src/schedule src/tiles src/compile src/cpu src/show src/ascend src/host src/aclrtc
             src/simpler emulator)
  add_subdirectory(${part})
endforeach()

if(SKBUILD)
  add_subdirectory(python/binding)
endif()

if(TILESTITCH_DEVELOP)
  enable_testing()
  add_subdirectory(tests/cpp)
  add_subdirectory(bench)
endif()

include(cmake/Package.cmake)
