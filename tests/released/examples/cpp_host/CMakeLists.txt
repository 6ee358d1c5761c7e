cmake_minimum_required(VERSION 3.25)
project(cpp_host CXX)

find_package(tilestitch REQUIRED)
add_executable(cpp_host main.cpp)
target_link_libraries(cpp_host PRIVATE tilestitch::tilestitch)
