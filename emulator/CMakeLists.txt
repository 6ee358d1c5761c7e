# A stand-in CANN toolkit for each chip, in lib/tilestitch/emulator/<chip>. What they share lies beside them.
set(folder lib/tilestitch/emulator)

function(emulator_target target destination)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  set_target_properties(${target} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${destination}
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${destination}
    INSTALL_RPATH "$ORIGIN;$ORIGIN/../..")
  install(TARGETS ${target} DESTINATION ${destination})
  add_dependencies(tilestitch_emulator ${target})
endfunction()

# A copy and not a link, since a tool finds the rest of the toolkit from its own path.
function(emulator_tool name destination)
  configure_file(toolchain/${name} ${PROJECT_BINARY_DIR}/${destination}/${name} COPYONLY)
  install(PROGRAMS toolchain/${name} DESTINATION ${destination})
endfunction()

add_custom_target(tilestitch_emulator)
tilestitch_resource(toolchain/host-compiler.sh ${folder}/host-compiler.sh)
tilestitch_resource(toolchain/intrinsics.h ${folder}/intrinsics.h)

# The device is a library, so that the stand-in linker can check a kernel's symbols against it.
add_library(tilestitch_npu SHARED
  npu/aicore.cpp npu/aicpu.cpp npu/files.cpp npu/kernels.cpp npu/memory.cpp npu/physical_memory.cpp
  npu/scalar_unit.cpp npu/serve.cpp npu/streams.cpp npu/windows.cpp)
target_link_libraries(tilestitch_npu PRIVATE tilestitch_tiles Threads::Threads ${CMAKE_DL_LIBS})
emulator_target(tilestitch_npu ${folder})
add_executable(npu npu/main.cpp)
target_link_libraries(npu PRIVATE tilestitch_npu)
emulator_target(npu ${folder})

add_library(emulator_calls OBJECT
  host/device.cpp host/device_calls.cpp host/export.cpp host/launch_calls.cpp host/stream_calls.cpp
  host/window_calls.cpp)
target_include_directories(emulator_calls PRIVATE .)
target_link_libraries(emulator_calls PUBLIC tilestitch_base nlohmann_json::nlohmann_json)
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(emulator_empty OBJECT ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)

foreach(chip a2a3 a5)
  emulator_tool(ccec ${folder}/${chip}/bin)
  emulator_tool(ld.lld ${folder}/${chip}/bin)
  emulator_tool(aarch64-target-linux-gnu-g++ ${folder}/${chip}/tools/hcc/bin)

  # One library has all the calls and their state. Those with CANN's names only lead to it.
  string(TOUPPER ${chip} chip_id)
  add_library(emulated_${chip} SHARED host/chip.cpp)
  target_compile_definitions(emulated_${chip} PRIVATE TILESTITCH_EMULATED_CHIP=${chip_id})
  target_link_libraries(emulated_${chip} PRIVATE emulator_calls)
  emulator_target(emulated_${chip} ${folder}/${chip}/lib64)
  foreach(name runtime ascendcl ascend_hal)
    add_library(${name}_${chip} MODULE)
    set_target_properties(${name}_${chip} PROPERTIES OUTPUT_NAME ${name})
    target_link_libraries(${name}_${chip} PRIVATE emulator_empty -Wl,--no-as-needed emulated_${chip})
    emulator_target(${name}_${chip} ${folder}/${chip}/lib64)
  endforeach()
endforeach()
