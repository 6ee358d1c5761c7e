file(GLOB sources CONFIGURE_DEPENDS host/*.cpp device_code/*.cpp)
add_library(tilestitch_ascend STATIC ${sources})
target_link_libraries(tilestitch_ascend PUBLIC tilestitch_compile tilestitch_ranks tilestitch_run tilestitch_tiles PRIVATE nlohmann_json::nlohmann_json)

# What runs on the device is built when it is first needed, by the toolkit's compilers.
foreach(source ascend/aicore ascend/aicpu ascend/bootstrap.h ascend/messages.h
               base/elf.h base/fingerprint.h base/kernel_name.h base/nan.h base/origin.h base/runtime_depth.h base/suggest.h)
  tilestitch_resource(${PROJECT_SOURCE_DIR}/src/${source} share/tilestitch/src/${source})
endforeach()
tilestitch_resource(device_code/include share/tilestitch/device_code)
tilestitch_resource(probe share/tilestitch/probe)
