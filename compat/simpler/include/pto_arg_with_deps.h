// simpler's name for the header of CoreTaskArgsWithDeps.
#pragma once

#include <pto_orchestration_api.h>
