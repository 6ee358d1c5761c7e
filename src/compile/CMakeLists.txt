add_library(tilestitch_compile STATIC
  cache.cpp
  compiler.cpp
  compiler_line.cpp
  compiler_reports.cpp
  constants.cpp
  directives.cpp
  engine.cpp
  facts.cpp
  folder.cpp
  inputs.cpp
  inspect.cpp
  jobs.cpp
  json_node.cpp
  launcher.cpp
  manifest.cpp
  ordering.cpp
  parallel.cpp
  pins.cpp
  plan.cpp
  precompiled.cpp
  proof.cpp
  record.cpp
  resource.cpp
  size.cpp
  specialize.cpp
  substitute.cpp
  workspace.cpp
  wrapper.cpp
)
target_link_libraries(tilestitch_compile PUBLIC tilestitch_base PRIVATE nlohmann_json::nlohmann_json)

tilestitch_resource(exports.map share/tilestitch/exports.map)

if(TILESTITCH_SANITIZE)
  # Nothing here is hot, and optimising it with its instrumentation takes minutes.
  target_compile_options(tilestitch_compile PRIVATE -O0)
endif()
