// What the checker and the flags between cores share with the flags between pipes.
#pragma once

#include "tiles/cores/core.h"

namespace tilestitch::tiles {

// "(PIPE_MTE2, PIPE_V, EVENT_ID0)"
std::string flag_name(int from, int to, int id);

[[gnu::cold]] void report_never_set(CallSite site, pipe_t from, pipe_t to, int id);

// Reports a pipe that this kind of core lacks.
void check_pipe(const Instruction& instruction, pipe_t pipe);

}  // namespace tilestitch::tiles
