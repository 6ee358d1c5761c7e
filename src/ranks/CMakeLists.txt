file(GLOB exchange CONFIGURE_DEPENDS exchange/*.cpp)
add_library(tilestitch_exchange STATIC ${exchange})
set_target_properties(tilestitch_exchange PROPERTIES CXX_STANDARD 17)
tilestitch_unit(tilestitch_exchange exchange ${exchange})
target_link_libraries(tilestitch_exchange PUBLIC tilestitch_schedule)
if(NOT TILESTITCH_SANITIZE)
  target_compile_options(tilestitch_exchange PRIVATE -O3) # For vector code in the sums.
endif()

# The AICPU runtime is compiled from these sources on the user's machine.
tilestitch_resource(exchange share/tilestitch/src/ranks/exchange)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tilestitch_ranks STATIC ${sources})
tilestitch_unit(tilestitch_ranks ranks ${sources})
target_link_libraries(tilestitch_ranks PUBLIC tilestitch_base tilestitch_exchange)
