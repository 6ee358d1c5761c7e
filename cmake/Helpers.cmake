# tilestitch_folder(FOLDER PARTS...): adds a folder whose targets can include the public headers and these parts'.
function(tilestitch_folder folder)
  set(paths ${PROJECT_SOURCE_DIR}/include)
  foreach(part ${ARGN})
    if(NOT part IN_LIST TILESTITCH_PARTS)
      message(FATAL_ERROR "${folder} cannot use src/${part}: a part uses only those that come before it")
    endif()
    list(APPEND paths ${PROJECT_BINARY_DIR}/parts/${part}/src)
  endforeach()
  set_property(DIRECTORY PROPERTY INCLUDE_DIRECTORIES ${paths})
  add_subdirectory(${folder})
endfunction()

# tilestitch_part(NAME PARTS...): adds src/NAME. Its include path is a folder that holds a link to it alone.
macro(tilestitch_part name)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/parts/${name}/src)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${name} ${PROJECT_BINARY_DIR}/parts/${name}/src/${name} SYMBOLIC)
  list(APPEND TILESTITCH_PARTS ${name})
  tilestitch_folder(src/${name} ${name} ${ARGN})
endmacro()

# The .cpp files in and below the current folder.
function(tilestitch_sources variable)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# tilestitch_unit(TARGET NAME SOURCES...): compiles these sources of the target as one unit. CMake's own unity
# builds name their sources by absolute paths, so a compiler cache cannot share them between checkouts.
function(tilestitch_unit target name)
  set(text)
  foreach(source ${ARGN})
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(APPEND text "#include \"${source}\"\n")
  endforeach()
  file(CONFIGURE OUTPUT Unity/${name}.cpp CONTENT "${text}")
  set_source_files_properties(${ARGN} PROPERTIES HEADER_FILE_ONLY ON)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/Unity/${name}.cpp)
  target_compile_options(${target} PRIVATE "SHELL:-iquote \"${PROJECT_SOURCE_DIR}\"")
endfunction()

# Ships a file or folder that the library reads at run time, at `destination` below the installation's root.
function(tilestitch_resource source destination)
  cmake_path(ABSOLUTE_PATH source)
  cmake_path(GET destination PARENT_PATH parent)
  cmake_path(GET destination FILENAME name)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${parent})
  file(CREATE_LINK ${source} ${PROJECT_BINARY_DIR}/${destination} SYMBOLIC)
  if(IS_DIRECTORY ${source})
    install(DIRECTORY ${source}/ DESTINATION ${destination} USE_SOURCE_PERMISSIONS)
  else()
    install(FILES ${source} DESTINATION ${parent} RENAME ${name})
  endif()
endfunction()

# Installs a shared library under its versioned name. A wheel cannot hold links, so the name that -l looks for is
# a linker script, unless the target UNVERSIONED is given to take that name.
function(tilestitch_public_library target)
  cmake_parse_arguments(PARSE_ARGV 1 library "" UNVERSIONED "")
  set_target_properties(${target} PROPERTIES SOVERSION ${TILESTITCH_SOVERSION})
  install(TARGETS ${target} EXPORT tilestitch LIBRARY DESTINATION lib NAMELINK_SKIP)
  if(library_UNVERSIONED)
    set_target_properties(${library_UNVERSIONED} PROPERTIES OUTPUT_NAME ${target} LIBRARY_OUTPUT_DIRECTORY .)
    install(TARGETS ${library_UNVERSIONED} LIBRARY DESTINATION lib)
  else()
    file(CONFIGURE OUTPUT lib${target}.so CONTENT "INPUT(lib${target}.so.${TILESTITCH_SOVERSION})\n")
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/lib${target}.so DESTINATION lib)
  endif()
endfunction()

# tilestitch_test(NAME SOURCES ... LIBRARIES ...): one GoogleTest program.
function(tilestitch_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(${name} EXCLUDE_FROM_ALL ${test_SOURCES})
  target_link_libraries(${name} PRIVATE ${test_LIBRARIES} GTest::gmock GTest::gtest_main)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests/cpp)
  target_compile_definitions(${name} PRIVATE TILESTITCH_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  if(NOT TILESTITCH_SANITIZE)
    target_compile_options(${name} PRIVATE -O0) # Optimising test bodies takes longer than running them.
  endif()
  add_dependencies(tests ${name})
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES
    TIMEOUT 900 ENVIRONMENT TILESTITCH_CACHE=${PROJECT_BINARY_DIR}/test-cache)
endfunction()

# tilestitch_aarch64_object(NAME FLAGS ... SOURCES ...): cross-compiles the sources as one unit, and adds its object
# to the list `objects`.
function(tilestitch_aarch64_object name)
  cmake_parse_arguments(PARSE_ARGV 1 unit "" "" "FLAGS;SOURCES")
  list(TRANSFORM unit_SOURCES REPLACE ".+" "#include \"\\0\"\n" OUTPUT_VARIABLE lines)
  string(JOIN "" text ${lines})
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "${text}")
  add_custom_command(OUTPUT ${name}.o DEPFILE ${name}.d VERBATIM
    COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${AARCH64_CXX} ${unit_FLAGS} -MD -MF ${name}.d -c ${name}.cpp -o ${name}.o
    DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  set(objects ${objects} ${name}.o PARENT_SCOPE)
endfunction()

# tilestitch_benchmark(NAME SOURCES ... LIBRARIES ...): one program that bench/run.py starts.
function(tilestitch_benchmark name)
  cmake_parse_arguments(PARSE_ARGV 1 benchmark "" "" "SOURCES;LIBRARIES")
  add_executable(${name} EXCLUDE_FROM_ALL ${benchmark_SOURCES})
  target_link_libraries(${name} PRIVATE ${benchmark_LIBRARIES})
  add_dependencies(benchmarks ${name})
endfunction()

function(tilestitch_add_each_subdirectory)
  file(GLOB lists CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/*/CMakeLists.txt)
  foreach(list ${lists})
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()
