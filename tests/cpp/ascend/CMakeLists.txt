tilestitch_test(ascend_test SOURCES elf_test.cpp emulator_test.cpp loader_test.cpp stream_test.cpp
  LIBRARIES tilestitch tilestitch_ascend)
add_dependencies(ascend_test tilestitch_emulator)

tilestitch_test(ascend_window_test SOURCES window_calls_test.cpp window_test.cpp
  LIBRARIES tilestitch tilestitch_ascend)
add_library(window_kernel MODULE EXCLUDE_FROM_ALL window_kernel.cpp)
target_link_libraries(window_kernel PRIVATE tilestitch_npu tilestitch_tiles)
target_link_options(window_kernel PRIVATE -Wl,-e,relay)
target_compile_definitions(ascend_window_test PRIVATE WINDOW_KERNEL="$<TARGET_FILE:window_kernel>")
add_dependencies(ascend_window_test tilestitch_emulator window_kernel)
tilestitch_test(scalar_unit_test SOURCES scalar_unit_test.cpp ${PROJECT_SOURCE_DIR}/emulator/npu/scalar_unit.cpp
  LIBRARIES tilestitch_tiles Threads::Threads)
target_include_directories(scalar_unit_test PRIVATE ${PROJECT_SOURCE_DIR}/emulator)
target_compile_definitions(scalar_unit_test PRIVATE __NPU_ARCH__=3510)

# Users' machines compile these with warnings off. This target gives the linter their flags.
file(GLOB aicpu_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/ascend/aicpu/*.cpp)
add_library(tilestitch_aicpu OBJECT EXCLUDE_FROM_ALL ${aicpu_sources})
set_target_properties(tilestitch_aicpu PROPERTIES CXX_STANDARD 17)

# The stitcher's and the scheduler's own tests, on the AICPU's instruction set.
if(NOT TILESTITCH_SANITIZE AND NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  find_program(AARCH64_CXX aarch64-linux-gnu-g++ REQUIRED)
  find_program(QEMU_AARCH64 qemu-aarch64 REQUIRED)
  find_path(GOOGLETEST_SOURCES googletest/src/gtest-all.cc PATHS /usr/src/googletest REQUIRED)

  set(includes -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/tests/cpp)
  foreach(library googletest googlemock)
    list(APPEND includes -I${GOOGLETEST_SOURCES}/${library} -I${GOOGLETEST_SOURCES}/${library}/include)
  endforeach()

  tilestitch_aarch64_object(gtest FLAGS -O0 ${includes} SOURCES src/gtest-all.cc src/gmock-all.cc src/gtest_main.cc)
  foreach(part stitch schedule ranks/exchange run)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${part}/*.cpp)
    cmake_path(GET part FILENAME name)
    tilestitch_aarch64_object(${name} FLAGS -std=c++17 -O1 ${includes} SOURCES ${sources})
  endforeach()
  tilestitch_aarch64_object(thread_pool FLAGS -std=c++20 -O1 ${includes} SOURCES base/cpus.cpp cpu/thread_pool.cpp)
  foreach(part stitch run)
    tilestitch_aarch64_object(${part}_test FLAGS -std=c++20 -O0 ${includes} SOURCES ${part}/${part}_test.cpp)
  endforeach()
  add_custom_command(OUTPUT aarch64_test DEPENDS ${objects}
    COMMAND ${AARCH64_CXX} ${objects} -pthread -o aarch64_test)
  add_custom_target(aarch64_tests DEPENDS aarch64_test)
  add_dependencies(tests aarch64_tests)
  # Thousands of failing runs take minutes under qemu, and nothing in them depends on the processor.
  add_test(NAME aarch64_test COMMAND ${QEMU_AARCH64} -L /usr/aarch64-linux-gnu aarch64_test --gtest_brief=1
    --gtest_filter=-OutOfMemory.*)
endif()
