// The later spelling of pto_arg_with_deps.h.
#include <orchestration_api.h>
