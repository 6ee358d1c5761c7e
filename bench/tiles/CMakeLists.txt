file(GLOB families CONFIGURE_DEPENDS families/*.cpp)
tilestitch_benchmark(tile_speed SOURCES tile_speed.cpp timing.cpp ${families} LIBRARIES tilestitch_tiles)
target_include_directories(tile_speed PRIVATE .)
target_compile_definitions(tile_speed PRIVATE PTO_NPU_ARCH_A5)
