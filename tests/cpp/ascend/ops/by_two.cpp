#define STEP 2
#include "ops.h"
