add_library(tilestitch_show STATIC findings.cpp graph.cpp report.cpp run_view.cpp timeline.cpp trace.cpp)
set_target_properties(tilestitch_show PROPERTIES UNITY_BUILD ON) # The JSON library is slow to compile.
target_link_libraries(tilestitch_show PUBLIC tilestitch_base tilestitch_run PRIVATE nlohmann_json::nlohmann_json)

tilestitch_resource(page share/tilestitch/report)
