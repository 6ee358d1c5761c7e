tilestitch_require("libgtest-dev libgmock-dev" GTest CONFIG)
add_custom_target(tests)
tilestitch_add_each_subdirectory()
