pkg_check_modules(openblas REQUIRED IMPORTED_TARGET openblas)
file(GLOB families CONFIGURE_DEPENDS families/*.cpp)
tilestitch_benchmark(tile_speed SOURCES tile_speed.cpp timing.cpp ${families}
                     LIBRARIES tilestitch_tiles PkgConfig::openblas ${CMAKE_DL_LIBS})
target_include_directories(tile_speed PRIVATE .)
target_compile_definitions(tile_speed PRIVATE PTO_NPU_ARCH_A5)
