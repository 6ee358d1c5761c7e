include(CMakePackageConfigHelpers)

install(EXPORT tilestitch NAMESPACE tilestitch:: FILE tilestitch-config.cmake DESTINATION lib/cmake/tilestitch)
write_basic_package_version_file(tilestitch-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/tilestitch-config-version.cmake DESTINATION lib/cmake/tilestitch)
