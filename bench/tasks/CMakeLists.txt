find_package(OpenMP REQUIRED)
pkg_search_module(starpu REQUIRED IMPORTED_TARGET starpu-1.4 starpu-1.3)
tilestitch_benchmark(task_peers SOURCES peers.cpp LIBRARIES TBB::tbb OpenMP::OpenMP_CXX PkgConfig::starpu)
