# find_package, with the name of the Debian package to install when it fails.
macro(tilestitch_require debian_package name)
  find_package(${name} QUIET ${ARGN})
  if(NOT ${name}_FOUND)
    message(FATAL_ERROR "tilestitch needs ${name}. On Debian or Ubuntu: apt-get install ${debian_package}")
  endif()
endmacro()

find_package(Threads REQUIRED)
tilestitch_require(libhwy-dev hwy CONFIG)
tilestitch_require(libboost-context-dev Boost CONFIG COMPONENTS context)
tilestitch_require(nlohmann-json3-dev nlohmann_json CONFIG)
tilestitch_require(libfmt-dev fmt CONFIG)
tilestitch_require(pkg-config PkgConfig)

pkg_check_modules(xxhash QUIET IMPORTED_TARGET libxxhash)
if(NOT xxhash_FOUND)
  message(FATAL_ERROR "tilestitch needs xxHash. On Debian or Ubuntu: apt-get install libxxhash-dev")
endif()
