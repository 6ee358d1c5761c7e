#include "api/groups.h"

#include <charconv>

#include <fmt/core.h>

#include "ascend/host/device.h"
#include "base/cpus.h"
#include "base/text.h"

namespace tilestitch {
namespace {

struct Joined {
  std::weak_ptr<ranks::Membership> membership;
  unsigned generation;  // A forked child is in none of its parent's groups.
};

// Under fork_mutex(). Never destroyed, since MPI_Finalize may be called as the process exits.
auto& joined = *new std::vector<Joined>;

void remember(const std::shared_ptr<ranks::Membership>& membership) {
  const std::lock_guard lock(fork_mutex());
  std::erase_if(joined, [](const Joined& each) { return each.membership.expired(); });
  joined.push_back({membership, fork_generation()});
}

// The launcher's count comes first, since the host may have ranks of other groups.
int index_on_host(const ranks::Roster& roster) {
  for (const char* const name : {"LOCAL_RANK", "MPI_LOCALRANKID", "OMPI_COMM_WORLD_LOCAL_RANK"}) {
    const std::string text = environment(name).value_or("");
    if (int index = 0; std::from_chars(text.data(), text.data() + text.size(), index).ec == std::errc())
      return index;
  }
  return roster.index_on_machine();
}

// Ranks with different options would meet at different points of a run.
std::string describe_for_group(const device::DeviceName& name, const DeviceOptions& options) {
  const Chip& chip = chip_of(name.chip);
  const bool rehearses = !name.is_cpu && (options.stop_at_nan || options.estimate);
  const char* const mode = options.check ? " with check" : rehearses ? " with stop_at_nan or estimate" : "";
  return fmt::format("{}{}{} of tilestitch {}", options.emulate ? "emulated " : "",
                     name.is_cpu ? chip.cpu_device : chip.name, mode, TILESTITCH_VERSION);
}

void take_seat(device::Backend& backend, ranks::Membership& membership) {
  backend.seat =
      std::make_unique<ranks::Seat>(membership, std::bind_front(&device::Backend::make_window, &backend));
}

}  // namespace

// The ranks meet first, so that a slow start-up on one is no reason for the others to give up.
std::unique_ptr<device::Backend> api::open_in_group(OpenBackend open, device::DeviceName name, bool has_id,
                                                    DeviceOptions options) {
  const ranks::Membership::Settings settings{describe_for_group(name, options), options.timeout,
                                             options.interrupted};
  const auto membership = std::make_shared<ranks::Membership>(std::exchange(options.group, {}), settings);
  remember(membership);
  const ranks::Roster& roster = membership->roster();
  try {
    if (options.threads == 0) options.threads = std::max(1, usable_cpus() / roster.ranks_on_same_cpus());
    if (!name.is_cpu && !has_id)
      name.id = ascend::choose_npu(name.chip, options.emulate, index_on_host(roster));
    std::unique_ptr<device::Backend> backend = open(name, options);
    if (roster.ranks() == 1) return backend;
    backend->membership = membership;
    take_seat(*backend, *membership);
    if (backend->rehearsal) take_seat(*backend->rehearsal, *membership);
    if (options.check) {
      device::Backend& checked = name.is_cpu ? *backend : *backend->rehearsal;
      checked.seat->share_counter();
    }
    membership->begin_runs([stopped = backend.get()] { stopped->interrupt(); });
    return backend;
  } catch (const std::exception& error) {
    membership->leave(fmt::format("an error as it opened its device: {}", error.what()));
    throw;
  }
}

void detail::leave_groups(const std::string& cause) {
  std::unique_lock lock(fork_mutex());
  const std::vector<Joined> all = joined;
  lock.unlock();
  for (const Joined& each : all) {
    const std::shared_ptr<ranks::Membership> membership = each.membership.lock();
    if (membership && each.generation == fork_generation()) membership->leave(cause);
  }
}

}  // namespace tilestitch
