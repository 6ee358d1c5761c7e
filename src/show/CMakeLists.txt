add_library(tilestitch_show STATIC graph.cpp run.cpp)
target_link_libraries(tilestitch_show PUBLIC tilestitch_base tilestitch_schedule PRIVATE nlohmann_json::nlohmann_json)
