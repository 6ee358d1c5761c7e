file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tilestitch_ranks STATIC ${sources})
target_link_libraries(tilestitch_ranks PUBLIC tilestitch_base tilestitch_schedule)
