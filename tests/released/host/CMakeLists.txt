cmake_minimum_required(VERSION 3.25)
project(released CXX)

find_package(tilestitch 0.1 REQUIRED)
add_executable(host host.cpp)
target_link_libraries(host PRIVATE tilestitch::tilestitch tilestitch::stitch tilestitch::aclrtc)

foreach(example cpp_host stitcher tiles_alone)
  add_subdirectory(../examples/${example} ${example})
endforeach()
