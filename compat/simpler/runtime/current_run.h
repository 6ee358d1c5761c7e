// simpler's calls take no context, so they find their run here. A loaded program has one run at a time.
#pragma once

#include "incore_table.h"
#include "task_builder.h"

namespace tilestitch::simpler {

struct CurrentRun : RunState {
  using RunState::RunState;

  TaskBuilder builder{*this};
  IncoreTable incores{*this};
  Site fatal_site;
  char fatal_text[200] = {};
};

[[gnu::visibility("hidden")]] inline CurrentRun* current = nullptr;

}  // namespace tilestitch::simpler
