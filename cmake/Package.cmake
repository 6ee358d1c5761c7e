include(CMakePackageConfigHelpers)

install(EXPORT tilestitch NAMESPACE tilestitch:: FILE tilestitch-config.cmake DESTINATION lib/cmake/tilestitch)
# Sources keep compiling within a major version. Binaries keep working only within a SOVERSION.
write_basic_package_version_file(tilestitch-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tilestitch-config-version.cmake DESTINATION lib/cmake/tilestitch)

# A wheel brings the libraries that a machine with only Python lacks. Debian has no static fmt or Highway.
if(SKBUILD)
  foreach(library Boost::context fmt::fmt hwy::hwy minizip)
    get_target_property(file ${library} LOCATION)
    file(REAL_PATH ${file} file)
    execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${file} OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)
    if(headers MATCHES "SONAME +([^\n]+)")
      install(FILES ${file} DESTINATION lib RENAME ${CMAKE_MATCH_1})
    endif()
  endforeach()
endif()
