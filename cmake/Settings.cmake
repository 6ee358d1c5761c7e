if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree has the shape of an installation (bin, lib, include, share), so that the library finds
# its files in the same way in both.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_INSTALL_RPATH "$ORIGIN;$ORIGIN/../lib")

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
add_compile_options(-fno-plt) # A small run is mostly short calls between libraries.
if(TILESTITCH_WERROR)
  add_compile_options(-Werror)
endif()
if(TILESTITCH_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=${TILESTITCH_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${TILESTITCH_SANITIZE})
endif()
