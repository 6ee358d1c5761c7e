add_library(tilestitch_stitch STATIC
  box_tree.cpp cell.cpp coordinates.cpp edge_cache.cpp script.cpp stitcher.cpp table.cpp)
set_target_properties(tilestitch_stitch PROPERTIES CXX_STANDARD 17 EXPORT_NAME stitch)
target_compile_features(tilestitch_stitch INTERFACE cxx_std_17)
target_include_directories(tilestitch_stitch INTERFACE $<INSTALL_INTERFACE:include>)
install(TARGETS tilestitch_stitch EXPORT tilestitch DESTINATION lib)

# The AICPU runtime is compiled from these sources on the user's machine.
tilestitch_resource(${CMAKE_CURRENT_SOURCE_DIR} share/tilestitch/src/stitch)
