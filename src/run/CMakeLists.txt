tilestitch_sources(sources)
add_library(tilestitch_run STATIC ${sources})
set_target_properties(tilestitch_run PROPERTIES CXX_STANDARD 17)
tilestitch_unit(tilestitch_run run ${sources})
target_link_libraries(tilestitch_run PUBLIC tilestitch_exchange)

# The AICPU runtime is compiled from these sources on the user's machine.
tilestitch_resource(${CMAKE_CURRENT_SOURCE_DIR} share/tilestitch/src/run)
