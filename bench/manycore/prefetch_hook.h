// Comes before the modelled code, since the sanitizer has no call for a prefetch.
#pragma once

#include "machine.h"

#define __builtin_prefetch(address, ...) manycore::machine::prefetch(address)
