// The names that the device compiler and PTO give a kernel without its asking.
#pragma once

#include <pto/cpu/helpers.hpp>
