cmake_minimum_required(VERSION 3.25)
project(mpi_host CXX)

find_package(MPI REQUIRED)
find_package(tilestitch REQUIRED)
add_executable(mpi_host main.cpp)
target_link_libraries(mpi_host PRIVATE tilestitch::tilestitch MPI::MPI_CXX)
