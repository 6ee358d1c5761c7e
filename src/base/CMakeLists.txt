add_library(tilestitch_base STATIC
  files.cpp
  hash.cpp
  installation.cpp
  process.cpp
)
target_link_libraries(tilestitch_base PUBLIC fmt::fmt Threads::Threads ${CMAKE_DL_LIBS} PRIVATE PkgConfig::xxhash)
