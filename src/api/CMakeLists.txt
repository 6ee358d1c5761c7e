tilestitch_sources(sources)
add_library(tilestitch SHARED ${sources})
target_link_libraries(tilestitch PRIVATE tilestitch_ascend tilestitch_specialize tilestitch_cpu tilestitch_show)
target_compile_definitions(tilestitch PRIVATE TILESTITCH_VERSION="${PROJECT_VERSION}")

# These parts have public functions that nothing here calls, and a linker would leave those out.
target_sources(tilestitch PRIVATE $<TARGET_OBJECTS:tilestitch_ascend>
  $<TARGET_OBJECTS:tilestitch_compile> $<TARGET_OBJECTS:tilestitch_specialize>)

# Its signal handlers and its threads' destructors outlast a dlclose.
target_link_options(tilestitch PRIVATE LINKER:-z,nodelete)

target_compile_features(tilestitch INTERFACE cxx_std_17)
target_include_directories(tilestitch INTERFACE $<INSTALL_INTERFACE:include>)
tilestitch_public_library(tilestitch)
