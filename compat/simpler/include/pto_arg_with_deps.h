// simpler's name for the header of CoreTaskArgsWithDeps.
#include <pto_orchestration_api.h>
