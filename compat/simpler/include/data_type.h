// simpler's name for the header of element types.
#pragma once

#include <tilestitch_simpler/basics.h>
