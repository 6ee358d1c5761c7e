tilestitch_sources(sources)
add_library(tilestitch_schedule STATIC ${sources})
set_target_properties(tilestitch_schedule PROPERTIES CXX_STANDARD 17)
tilestitch_unit(tilestitch_schedule schedule ${sources})
target_link_libraries(tilestitch_schedule PUBLIC tilestitch_stitch Threads::Threads)

# The AICPU runtime is compiled from these sources on the user's machine.
tilestitch_resource(${CMAKE_CURRENT_SOURCE_DIR} share/tilestitch/src/schedule)
