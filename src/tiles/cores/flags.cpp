// Flags and barriers between the pipes of one core. Instructions run one at a time here, so without the
// checker or the estimate they are only counted.
#include "tiles/cores/flags.h"

#include <pto/cpu/event.hpp>

#include "tiles/estimate/core_timer.h"

namespace tilestitch::tiles {
namespace {

constexpr unsigned pipes(std::initializer_list<pipe_t> members) {
  unsigned set = 0;
  for (const pipe_t pipe : members) set |= 1U << pipe;
  return set;
}

constexpr unsigned kVectorPipes = pipes({PIPE_S, PIPE_V, PIPE_MTE2, PIPE_MTE3, PIPE_ALL});
constexpr unsigned kCubePipes = pipes({PIPE_S, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_FIX, PIPE_ALL});

// A kernel that is called as a plain function has not said which kind of core it is for.
bool lacks(const Core& core, pipe_t pipe) {
  return ((core.kind == CoreKind::Cube ? kCubePipes : kVectorPipes) >> pipe & 1) == 0 && core.call != nullptr;
}

[[gnu::cold]] void report_absent(const Instruction& instruction, pipe_t pipe) {
  const bool is_cube = this_core().kind == CoreKind::Cube;
  object(Rule::Pipe, instruction,
         "names {}, which a {} core lacks. Remove it, or in a mixed kernel put it under #ifdef {}",
         pipe_name(pipe), is_cube ? "cube" : "vector", is_cube ? "__DAV_VEC__" : "__DAV_CUBE__");
}

[[gnu::cold]] void report_unusual(const Instruction& instruction, pipe_t from, pipe_t to, int id) {
  if ((id < 0 && id >= kAutomaticIds) || id >= kEventIds) {
    object(Rule::Flag, instruction, "is given event id {}, which is out of range. Use EVENT_ID0 to EVENT_ID7",
           id);
  }
  if (from >= PIPE_ALL || to >= PIPE_ALL)
    return object(Rule::Flag, instruction, "takes two single pipes. Use pipe_barrier(PIPE_ALL)");
  for (const pipe_t pipe : {from, to}) {
    if (lacks(this_core(), pipe)) report_absent(instruction, pipe);
  }
}

// Whether the flag has two single pipes. If not, it is left out.
[[gnu::always_inline]] inline bool check_flag(const char* name, CallSite site, const Core& core, pipe_t from,
                                              pipe_t to, int id) {
  const bool has_pipes = from < PIPE_ALL && to < PIPE_ALL;
  if (!has_pipes || static_cast<unsigned>(id) >= kEventIds || lacks(core, from) || lacks(core, to))
    report_unusual({name, site}, from, to, id);
  return has_pipes;
}

}  // namespace

std::string flag_name(int from, int to, int id) {
  return fmt::format("({}, {}, EVENT_ID{})", pipe_name(from), pipe_name(to), id);
}

void report_never_set(CallSite site, pipe_t from, pipe_t to, int id) {
  if (id < kAutomaticIds)
    return object(Rule::Flag, {"an Event", site},
                  "is waited for, but was not recorded, so the core would hang");
  const std::string name = flag_name(from, to, id);
  object(Rule::Flag, {"wait_flag", site},
         "{} waits for a flag that nothing has set, so the core would hang. Put set_flag{} before it", name,
         name);
}

void check_pipe(const Instruction& instruction, pipe_t pipe) {
  if (lacks(this_core(), pipe)) report_absent(instruction, pipe);
}

void raise_flag(CallSite site, pipe_t from, pipe_t to, int id) {
  Core& core = this_core();
  core.habits.fetch_meanwhile();
  if (!check_flag("set_flag", site, core, from, to, id)) return;
  if (core.timer != nullptr) core.timer->raise_flag(from, to, id);
  if (core.check != nullptr) return core.check->raise_flag(site, from, to, id);
  core.state.flags.raise(from, to, id);
}

void await_flag(CallSite site, pipe_t from, pipe_t to, int id) {
  Core& core = this_core();
  core.habits.fetch_meanwhile();
  if (!check_flag("wait_flag", site, core, from, to, id)) return;
  if (core.timer != nullptr) core.timer->await_flag(from, to, id);
  if (core.check != nullptr) return core.check->await_flag(site, from, to, id);
  if (!core.state.flags.take(from, to, id)) report_never_set(site, from, to, id);
}

void barrier(CallSite site, pipe_t pipe) {
  const Core& core = this_core();
  if (pipe == PIPE_S) {
    caution(Rule::Pipe, {"pipe_barrier", site},
            "names PIPE_S, which keeps its order by itself and takes no barrier. Remove it");
  }
  // Kernels for a chip that has no such barrier are compiled without it.
  const bool is_left_out = pipe == PIPE_V && !chip_of(site.chip).isa.has_vector_barrier;
  if (lacks(core, pipe) && !is_left_out) report_absent({"pipe_barrier", site}, pipe);
  drain_pipe(pipe);
}

void drain_pipe(pipe_t pipe) {
  hand_over(pipe, pipe);
}

void hand_over(pipe_t from, pipe_t to) {
  const Core& core = this_core();
  if (core.timer != nullptr) core.timer->hand_over(from, to);
  if (core.check != nullptr) core.check->hand_over(from, to);
}

}  // namespace tilestitch::tiles
