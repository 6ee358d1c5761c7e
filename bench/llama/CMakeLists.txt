find_package(OpenMP REQUIRED)
tilestitch_benchmark(read_time SOURCES read_time.cpp LIBRARIES OpenMP::OpenMP_CXX)
target_compile_options(read_time PRIVATE -march=native)
