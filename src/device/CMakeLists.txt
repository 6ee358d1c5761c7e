# Headers only. Kernels include the table of chips by the first name, and the AICPU's sources by the second.
tilestitch_resource(chips.h include/tilestitch_chips.h)
tilestitch_resource(chips.h share/tilestitch/src/device/chips.h)
