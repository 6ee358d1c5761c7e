#define STEP 1
#include "ops.h"
