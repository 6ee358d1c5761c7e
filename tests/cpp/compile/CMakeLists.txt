tilestitch_test(compile_test SOURCES parsers_test.cpp engine_test.cpp LIBRARIES tilestitch_specialize tilestitch_cpu)
target_compile_options(compile_test PRIVATE -O0) # Under the sanitizers too.
