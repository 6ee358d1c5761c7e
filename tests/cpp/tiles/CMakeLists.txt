tilestitch_test(tiles_cores_test SOURCES cores_test.cpp LIBRARIES tilestitch_tiles Threads::Threads)

if(TILESTITCH_SANITIZE STREQUAL thread)
  return() # The rest has one thread, or shares memory where the sanitizer cannot follow it.
endif()

tilestitch_test(tiles_ranks_test SOURCES ranks_test.cpp LIBRARIES tilestitch_tiles Threads::Threads)

tilestitch_test(tiles_byte_set_test SOURCES byte_set_test.cpp ${PROJECT_SOURCE_DIR}/src/tiles/check/byte_set.cpp
  LIBRARIES tilestitch_tiles fmt::fmt)

tilestitch_test(tiles_noted_moves_test SOURCES noted_moves_test.cpp LIBRARIES tilestitch_tiles hwy::hwy)

# The instructions against scalar references. They use no GoogleTest, so that they can be built for Arm too.
foreach(chip a2a3 a5)
  file(GLOB cases CONFIGURE_DEPENDS ${chip}/*.cpp)
  tilestitch_test(tiles_${chip}_test SOURCES conformance.cpp ${cases} LIBRARIES tilestitch_tiles hwy::hwy)
  # It is the library that the sanitizers should watch, and the cases take a minute to compile with them.
  target_compile_options(tiles_${chip}_test PRIVATE -O0 -g0 -fno-sanitize=all)
  set_target_properties(tiles_${chip}_test PROPERTIES UNITY_BUILD ON)
endforeach()
target_compile_definitions(tiles_a5_test PRIVATE PTO_NPU_ARCH_A5)

if(TILESTITCH_SANITIZE)
  return()
endif()

add_executable(tiles_reference EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/scripts/tiles_reference.cpp)
target_link_libraries(tiles_reference PRIVATE tilestitch_tiles)
target_compile_options(tiles_reference PRIVATE -O0)
add_dependencies(tests tiles_reference)
add_test(NAME tiles_reference_test COMMAND tiles_reference --check ${PROJECT_SOURCE_DIR}/docs/reference/tiles.md)

if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  return()
endif()

find_program(AARCH64_CXX aarch64-linux-gnu-g++ REQUIRED)
find_program(QEMU_AARCH64 qemu-aarch64 REQUIRED)
find_path(HIGHWAY_HEADERS hwy/highway.h REQUIRED)

# Everything but the checker and the fibres, which have no vector code, as three units.
get_target_property(library tilestitch_tiles SOURCES)
list(FILTER library INCLUDE REGEX
  "/tiles/((instructions|estimate)/.*|cores/(allowances|arguments|core|flags|hazards|report|storage))\\.cpp$")
file(GLOB cases CONFIGURE_DEPENDS conformance.cpp a5/*.cpp)

set(flags -std=c++20 -DNDEBUG -DPTO_NPU_ARCH_A5 -DFMT_HEADER_ONLY
  -I${PROJECT_BINARY_DIR}/include -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/src/tiles/include
  -I${PROJECT_SOURCE_DIR}/tests/cpp -idirafter ${HIGHWAY_HEADERS})
tilestitch_aarch64_object(simd FLAGS -O2 ${flags} SOURCES ${PROJECT_SOURCE_DIR}/src/tiles/simd/simd.cpp)
tilestitch_aarch64_object(library FLAGS -O0 ${flags} SOURCES ${library})
tilestitch_aarch64_object(cases FLAGS -O0 ${flags} SOURCES ${cases})

add_custom_command(OUTPUT tiles_on_arm DEPENDS ${objects} COMMAND ${AARCH64_CXX} -static ${objects} -o tiles_on_arm)
add_custom_target(tiles_neon_test DEPENDS tiles_on_arm)
add_dependencies(tests tiles_neon_test)
add_test(NAME tiles_neon_test COMMAND ${QEMU_AARCH64} ${CMAKE_CURRENT_BINARY_DIR}/tiles_on_arm)
