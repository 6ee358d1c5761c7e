cmake_minimum_required(VERSION 3.25)
project(stitcher_example CXX)

find_package(tilestitch REQUIRED)
add_executable(stitcher main.cpp)
target_link_libraries(stitcher PRIVATE tilestitch::stitch)
