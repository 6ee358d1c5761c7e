add_library(tilestitch_stitch INTERFACE)
install(TARGETS tilestitch_stitch EXPORT tilestitch)
