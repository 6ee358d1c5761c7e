find_package(OpenMP REQUIRED)
pkg_search_module(starpu REQUIRED IMPORTED_TARGET starpu-1.4 starpu-1.3)
find_program(CLANG clang++ REQUIRED)
include_directories(.)

tilestitch_benchmark(tasks_serial SOURCES peers/serial.cpp)
tilestitch_benchmark(tasks_gcc_openmp SOURCES peers/openmp.cpp LIBRARIES OpenMP::OpenMP_CXX)
tilestitch_benchmark(tasks_starpu SOURCES peers/starpu.cpp LIBRARIES PkgConfig::starpu)
tilestitch_benchmark(tasks_tbb SOURCES peers/flow_graph.cpp LIBRARIES TBB::tbb)
tilestitch_benchmark(tasks_tbb_lightweight SOURCES peers/flow_graph.cpp LIBRARIES TBB::tbb)
target_compile_definitions(tasks_tbb_lightweight PRIVATE LIGHTWEIGHT)

# libomp can serve GCC's calls too, but only through a translation that would slow it.
set(llvm_openmp ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tasks_llvm_openmp)
add_custom_command(
  OUTPUT ${llvm_openmp}
  COMMAND ${CLANG} -std=c++20 -O2 -fopenmp=libomp -I. peers/openmp.cpp -o ${llvm_openmp}
  DEPENDS peers/openmp.cpp peers/job.h program/patterns.h
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
add_custom_target(llvm_openmp DEPENDS ${llvm_openmp})
add_dependencies(benchmarks llvm_openmp)
