tilestitch_sources(sources)
add_library(tilestitch_compile STATIC ${sources})
target_link_libraries(tilestitch_compile PUBLIC tilestitch_base PRIVATE nlohmann_json::nlohmann_json)
tilestitch_unit(tilestitch_compile ship ship/archive.cpp ship/program_file.cpp) # The JSON library is slow to compile.

tilestitch_resource(folder/exports.map share/tilestitch/exports.map)

if(TILESTITCH_SANITIZE)
  # Nothing here is hot, and optimising it with its instrumentation takes minutes.
  target_compile_options(tilestitch_compile PRIVATE -O0)
endif()
