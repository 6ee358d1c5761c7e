cmake_minimum_required(VERSION 3.25)
project(tiles_alone CXX)

find_package(tilestitch REQUIRED)
add_executable(tiles_alone main.cpp)
target_link_libraries(tiles_alone PRIVATE tilestitch::tiles)
