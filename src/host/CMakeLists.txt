add_library(tilestitch SHARED array.cpp device.cpp exports.cpp program.cpp)

# Whole, because some parts have public functions that nothing here calls.
set(parts tilestitch_base tilestitch_compile tilestitch_cpu tilestitch_show)
target_link_libraries(tilestitch PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,${parts}>")
list(JOIN parts "," parts)
set_target_properties(tilestitch PROPERTIES LINK_LIBRARY_OVERRIDE "WHOLE_ARCHIVE,${parts}")

target_compile_features(tilestitch INTERFACE cxx_std_17)
target_include_directories(tilestitch INTERFACE $<INSTALL_INTERFACE:include>)
install(TARGETS tilestitch EXPORT tilestitch DESTINATION lib)
