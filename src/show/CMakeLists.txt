set(sources dump.cpp estimate.cpp findings.cpp graph.cpp group_view.cpp report.cpp run_view.cpp timeline.cpp trace.cpp)
add_library(tilestitch_show STATIC ${sources})
tilestitch_unit(tilestitch_show show ${sources}) # The JSON library is slow to compile.
target_link_libraries(tilestitch_show PUBLIC tilestitch_base tilestitch_run
  PRIVATE nlohmann_json::nlohmann_json)

tilestitch_resource(page share/tilestitch/report)
