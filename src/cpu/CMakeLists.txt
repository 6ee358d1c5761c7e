tilestitch_sources(sources)
list(FILTER sources EXCLUDE REGEX "/watch/hooks.cpp$")
add_library(tilestitch_cpu STATIC ${sources})
target_link_libraries(tilestitch_cpu PUBLIC tilestitch_compile tilestitch_ranks tilestitch_run tilestitch_tiles ${CMAKE_DL_LIBS})

# For the kernels of a checked device to link.
add_library(tilestitch_watch STATIC watch/hooks.cpp)
set_target_properties(tilestitch_watch PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_compile_options(tilestitch_watch PRIVATE -fno-sanitize=all -g0)
install(TARGETS tilestitch_watch ARCHIVE DESTINATION lib)
add_dependencies(tilestitch_cpu tilestitch_watch)
tilestitch_resource(watch/gcc_prelude.h share/tilestitch/watch/gcc_prelude.h)
