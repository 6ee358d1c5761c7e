tilestitch_sources(sources)
add_library(tilestitch_cpu STATIC ${sources})
target_link_libraries(tilestitch_cpu PUBLIC tilestitch_compile tilestitch_run tilestitch_tiles ${CMAKE_DL_LIBS})
