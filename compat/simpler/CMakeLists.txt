# The headers turn an orchestration into an ordinary program, and an incore into an ordinary kernel. Their
# folder is on the include path of nothing else, since it has simpler's file names.
tilestitch_resource(include share/tilestitch/scenes/include)

# Each such program holds the runtime. For the AICPU it is compiled from these sources, so it is C++17.
tilestitch_resource(runtime share/tilestitch/scenes/runtime)

# For the CPU it is compiled once, here, which takes three quarters off an orchestration's compile.
set(sources runtime/elements.cpp runtime/entry.cpp runtime/graphs.cpp runtime/tasks.cpp)
add_library(tilestitch_simpler STATIC ${sources})
tilestitch_unit(tilestitch_simpler runtime ${sources})
target_include_directories(tilestitch_simpler PRIVATE include)
set_target_properties(tilestitch_simpler PROPERTIES
  CXX_STANDARD 17 ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_compile_options(tilestitch_simpler PRIVATE -fno-sanitize=all) # The programs that link it have none.
install(TARGETS tilestitch_simpler ARCHIVE DESTINATION lib)

if(SKBUILD)
  find_package(nanobind CONFIG REQUIRED)
  nanobind_add_module(simpler_native NB_SUPPRESS_WARNINGS
    host/binding.cpp host/chip_device.cpp host/program_folder.cpp host/task_order.cpp)
  target_include_directories(simpler_native PRIVATE . include ${PROJECT_SOURCE_DIR}/python)
  target_link_libraries(simpler_native PRIVATE tilestitch tilestitch_stitch)
  set_target_properties(simpler_native PROPERTIES OUTPUT_NAME _native UNITY_BUILD ON
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} INSTALL_RPATH "$ORIGIN/../tilestitch/lib")
  install(TARGETS simpler_native DESTINATION ${SKBUILD_PLATLIB_DIR}/tilestitch_simpler)
endif()
