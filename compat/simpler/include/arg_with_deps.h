// The later spelling of pto_arg_with_deps.h.
#pragma once

#include <orchestration_api.h>
