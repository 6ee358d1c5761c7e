// simpler's name for the tensor descriptor's header.
#include <tilestitch_simpler/chip_tensor.h>
