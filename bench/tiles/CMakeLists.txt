pkg_check_modules(openblas REQUIRED IMPORTED_TARGET openblas)
tilestitch_benchmark(tile_speed SOURCES tile_speed.cpp LIBRARIES tilestitch_tiles PkgConfig::openblas ${CMAKE_DL_LIBS})
