# A shared library of its own: kernels link it, and so can any PTO project that has no use for the runtime.
tilestitch_sources(sources)
add_library(tilestitch_tiles SHARED ${sources})
target_link_libraries(tilestitch_tiles PRIVATE fmt::fmt hwy::hwy Boost::context ${CMAKE_DL_LIBS})
# The headers take longer to compile than most files, so each folder of instructions is one unit.
file(GLOB folders LIST_DIRECTORIES ON CONFIGURE_DEPENDS check peers instructions/*)
foreach(folder ${folders})
  file(GLOB members ${folder}/*.cpp)
  if(members)
    cmake_path(GET folder FILENAME name)
    tilestitch_unit(tilestitch_tiles ${name} ${members})
  endif()
endforeach()
set_target_properties(tilestitch_tiles PROPERTIES UNITY_BUILD OFF) # Highway includes simd.cpp once for each CPU.
# Its own calls need not go through the table of imports.
target_link_options(tilestitch_tiles PRIVATE -Wl,-Bsymbolic-functions)
# So that an operation with no body does not build.
target_compile_options(tilestitch_tiles PRIVATE -Werror=switch)
add_library(tilestitch::tiles ALIAS tilestitch_tiles)
set_target_properties(tilestitch_tiles PROPERTIES EXPORT_NAME tiles)
target_include_directories(tilestitch_tiles PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>
  $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/share/tilestitch/cpu>
  $<INSTALL_INTERFACE:share/tilestitch/cpu> $<INSTALL_INTERFACE:include>)
# A kernel may test the device compiler's macros before its first include.
target_compile_options(tilestitch_tiles INTERFACE
  "$<INSTALL_INTERFACE:$<$<COMPILE_LANGUAGE:CXX>:SHELL:-include tilestitch_predefined.h>>")
target_compile_features(tilestitch_tiles INTERFACE cxx_std_17)
tilestitch_public_library(tilestitch_tiles)

# gdb looks for a library's printers under this name.
tilestitch_resource(${PROJECT_SOURCE_DIR}/python/gdb/printers.py
  lib/libtilestitch_tiles.so.${TILESTITCH_SOVERSION}-gdb.py)

# The folder that CPU kernels search: links to our headers, among the generated ones.
set(cpu_headers ${PROJECT_BINARY_DIR}/share/tilestitch/cpu)
if(IS_SYMLINK ${cpu_headers})
  file(REMOVE ${cpu_headers})
endif()
foreach(entry pto/cpu pto/pto-inst.hpp tilestitch_launch.h tilestitch_predefined.h tilestitch_printf.h
              tilestitch_target.h)
  tilestitch_resource(include/${entry} share/tilestitch/cpu/${entry})
endforeach()
include(include_paths.cmake)
install(DIRECTORY ${cpu_headers}/pto/comm ${cpu_headers}/pto/common ${cpu_headers}/pto/npu
  DESTINATION share/tilestitch/cpu/pto)
