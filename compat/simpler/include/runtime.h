// Generated orchestrations include this, and use nothing from it but the public calls.
#include <pto_orchestration_api.h>
