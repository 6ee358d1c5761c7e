# The MPI is the one that pip has installed beside this Python.
cmake_path(GET Python_EXECUTABLE PARENT_PATH bin)
find_library(MPICH mpi HINTS ${bin}/../lib REQUIRED)
tilestitch_benchmark(mpi_all_reduce SOURCES mpi_all_reduce.cpp LIBRARIES ${MPICH})
target_include_directories(mpi_all_reduce SYSTEM PRIVATE ${bin}/../include)
