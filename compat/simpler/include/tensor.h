// simpler's name for the tensor descriptor's header.
#pragma once

#include <tilestitch_simpler/chip_tensor.h>
