// Kernels include this path. Everything is in the one header.
#pragma once

#include <pto/pto-inst.hpp>
