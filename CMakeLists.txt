cmake_minimum_required(VERSION 3.25)
project(tilestitch VERSION 0.2.0 LANGUAGES NONE)
# Raised by a release that changes a layout or a symbol of the shared libraries, so that hosts must be rebuilt.
set(TILESTITCH_SOVERSION 1)

option(TILESTITCH_TESTS "Define the target 'tests'" OFF)
option(TILESTITCH_BENCHMARKS "Define the target 'benchmarks'" OFF)
option(TILESTITCH_WERROR "Treat warnings as errors" OFF)
set(TILESTITCH_SANITIZE "" CACHE STRING "A value for -fsanitize=")

include(cmake/Dependencies.cmake)
include(cmake/Settings.cmake)
include(cmake/Helpers.cmake)

tilestitch_resource(include/tilestitch include/tilestitch)

# A part can include its own headers, the public ones, and those of the earlier parts that it names.
tilestitch_part(base)
tilestitch_part(stitch)
tilestitch_part(schedule base stitch)
tilestitch_part(ranks base stitch schedule)
tilestitch_part(run base stitch schedule ranks)
tilestitch_part(compile base)
tilestitch_part(specialize base compile)
tilestitch_part(device base stitch schedule ranks run)
tilestitch_part(tiles base device)
tilestitch_part(cpu base stitch schedule ranks run compile device tiles)
tilestitch_part(ascend base stitch schedule ranks run compile device tiles)
tilestitch_part(show base stitch schedule ranks run device)
tilestitch_part(api base stitch schedule ranks run compile device tiles cpu ascend show)

tilestitch_folder(compat/simpler)
tilestitch_folder(emulator base device tiles ascend)
if(SKBUILD)
  tilestitch_folder(python/binding)
endif()

if(TILESTITCH_TESTS)
  enable_testing()
  tilestitch_folder(tests/cpp ${TILESTITCH_PARTS})
endif()
if(TILESTITCH_BENCHMARKS)
  tilestitch_folder(bench ${TILESTITCH_PARTS})
endif()

include(cmake/Package.cmake)
