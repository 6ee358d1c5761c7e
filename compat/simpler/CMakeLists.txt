# The headers turn an orchestration into an ordinary program, and an incore into an ordinary kernel. Their
# folder is on the include path of nothing else, since it has simpler's file names.
tilestitch_resource(include share/tilestitch/scenes/include)

# Each such program holds the runtime. For the AICPU it is compiled from these sources, so it is C++17.
tilestitch_resource(runtime share/tilestitch/scenes/runtime)

# For the CPU it is compiled once, here, which takes three quarters off an orchestration's compile.
add_library(tilestitch_simpler STATIC runtime/calls.cpp)
target_include_directories(tilestitch_simpler PRIVATE include)
set_target_properties(tilestitch_simpler PROPERTIES
  CXX_STANDARD 17 ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_compile_options(tilestitch_simpler PRIVATE -fno-sanitize=all) # The programs that link it have none.
install(TARGETS tilestitch_simpler ARCHIVE DESTINATION lib)
