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

  # Adds one object, made of all the sources, to `objects`.
  function(aarch64_object name flags)
    list(TRANSFORM ARGN REPLACE ".+" "#include \"\\0\"\n" OUTPUT_VARIABLE lines)
    string(JOIN "" lines ${lines})
    file(CONFIGURE OUTPUT ${name}.cpp CONTENT "${lines}")
    set(folders ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests/cpp)
    foreach(library googletest googlemock)
      list(APPEND folders ${GOOGLETEST_SOURCES}/${library} ${GOOGLETEST_SOURCES}/${library}/include)
    endforeach()
    list(TRANSFORM folders PREPEND -I)
    add_custom_command(OUTPUT ${name}.o DEPFILE ${name}.d VERBATIM
      COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${AARCH64_CXX} ${flags} ${folders} -MD -MF ${name}.d -c ${name}.cpp -o ${name}.o
      DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
    set(objects ${objects} ${name}.o PARENT_SCOPE)
  endfunction()

  aarch64_object(gtest -O0 src/gtest-all.cc src/gmock-all.cc src/gtest_main.cc)
  foreach(part stitch schedule ranks/exchange run)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${part}/*.cpp)
    cmake_path(GET part FILENAME name)
    aarch64_object(${name} "-std=c++17;-O1" ${sources})
  endforeach()
  aarch64_object(thread_pool "-std=c++20;-O1" base/cpus.cpp cpu/thread_pool.cpp)
  foreach(part stitch run)
    aarch64_object(${part}_test "-std=c++20;-O0" ${part}/${part}_test.cpp)
  endforeach()
  add_custom_command(OUTPUT aarch64_test DEPENDS ${objects}
    COMMAND ${AARCH64_CXX} ${objects} -pthread -o aarch64_test)
  add_custom_target(aarch64_tests DEPENDS aarch64_test)
  add_dependencies(tests aarch64_tests)
  # Thousands of failing runs take minutes under qemu, and nothing in them depends on the processor.
  add_test(NAME aarch64_test COMMAND ${QEMU_AARCH64} -L /usr/aarch64-linux-gnu aarch64_test --gtest_brief=1
    --gtest_filter=-OutOfMemory.*)
endif()
