// The calls that an orchestration written for simpler makes.
#pragma once

#include <tilestitch_simpler/calls.h>

#define TILESTITCH_SIMPLER_SITE tilestitch::detail::Site site = tilestitch::detail::Site::here()

inline TaskOutputTensors rt_submit_task(const MixedKernels& kernels, const CoreTaskArgs& args,
                                        TILESTITCH_SIMPLER_SITE) {
  TILESTITCH_SIMPLER_MARK(uses_several_cores);
  return tilestitch::simpler::submit(kernels, args, site);
}

inline TaskOutputTensors rt_submit_aic_task(int32_t id, const CoreTaskArgs& args, TILESTITCH_SIMPLER_SITE) {
  return tilestitch::simpler::submit({id, INVALID_KERNEL_ID, INVALID_KERNEL_ID}, args, site);
}

inline TaskOutputTensors rt_submit_aiv_task(int32_t id, const CoreTaskArgs& args, TILESTITCH_SIMPLER_SITE) {
  return tilestitch::simpler::submit({INVALID_KERNEL_ID, id, INVALID_KERNEL_ID}, args, site);
}

TaskOutputTensors rt_submit_dummy_task(const CoreTaskArgs& args, TILESTITCH_SIMPLER_SITE);
TaskOutputTensors alloc_tensors(const CoreTaskArgs& args, TILESTITCH_SIMPLER_SITE);

inline TaskOutputTensors alloc_tensors(const TensorCreateInfo infos[], uint32_t count,
                                       TILESTITCH_SIMPLER_SITE) {
  CoreTaskArgs args;
  for (uint32_t i = 0; i < count; ++i) args.add_output(infos[i]);
  return alloc_tensors(args, site);
}

template <class... More>
TaskOutputTensors alloc_tensors(tilestitch::simpler::WithSite<TensorCreateInfo> first, const More&... more) {
  CoreTaskArgs args;
  args.add_output(first.value, more...);
  return alloc_tensors(args, first.site);
}

// The function tells graphs apart, so a key adds nothing.
constexpr uint64_t GRAPH_KEY(const char* /*name*/) {
  return 0;
}

template <class... Config>
GraphSubmitResult rt_submit_graph(void (*function)(const GraphTaskArgs&, Config...),
                                  tilestitch::simpler::WithSite<GraphTaskArgs> args, Config... config) {
  auto bound = [&] { function(args.value, config...); };
  const uint64_t values[] = {0, to_u64(config)...};
  const auto run = [](void* closure) { (*static_cast<decltype(bound)*>(closure))(); };
  const tilestitch::simpler::GraphBody body{reinterpret_cast<const void*>(function), values,
                                            1 + sizeof...(Config), run, &bound};
  return {tilestitch::simpler::submit_graph(body, args.value, args.site)};
}

template <class... Config>
GraphSubmitResult rt_submit_graph(uint64_t /*key*/, void (*function)(const GraphTaskArgs&, Config...),
                                  tilestitch::simpler::WithSite<GraphTaskArgs> args, Config... config) {
  return rt_submit_graph(function, args, config...);
}

template <class T = uint64_t>
T get_tensor_data(const ChipTensor& tensor, uint32_t ndims, const uint32_t indices[],
                  TILESTITCH_SIMPLER_SITE) {
  return from_u64<T>(tilestitch::simpler::read(tensor, ndims, indices, site));
}

template <class T = uint64_t>
void set_tensor_data(const ChipTensor& tensor, uint32_t ndims, const uint32_t indices[], T value,
                     TILESTITCH_SIMPLER_SITE) {
  tilestitch::simpler::write(tensor, ndims, indices, to_u64(value), site);
}

void rt_scope_begin(PTO2ScopeMode mode = PTO2ScopeMode::AUTO, TILESTITCH_SIMPLER_SITE);
void rt_scope_end(TILESTITCH_SIMPLER_SITE);

class PTO2ScopeGuard {
 public:
  explicit PTO2ScopeGuard(PTO2ScopeMode mode = PTO2ScopeMode::AUTO, TILESTITCH_SIMPLER_SITE) : site_(site) {
    rt_scope_begin(mode, site);
  }
  PTO2ScopeGuard(const PTO2ScopeGuard&) = delete;
  PTO2ScopeGuard& operator=(const PTO2ScopeGuard&) = delete;
  ~PTO2ScopeGuard() { rt_scope_end(site_); }

 private:
  tilestitch::detail::Site site_;
};

#undef TILESTITCH_SIMPLER_SITE

#define TILESTITCH_SIMPLER_PASTE(a, b) a##b
#define TILESTITCH_SIMPLER_GUARD(n) const PTO2ScopeGuard TILESTITCH_SIMPLER_PASTE(tilestitch_scope_, n)
#define PTO2_SCOPE_GUARD(...)             \
  TILESTITCH_SIMPLER_GUARD(__COUNTER__) { \
    __VA_ARGS__                           \
  }
#define PTO2_SCOPE(...) if (PTO2_SCOPE_GUARD(__VA_ARGS__); true)

// The run learns this when the entry function returns.
inline void rt_orchestration_done() {}

// A CPU device has no limit, so it gives the figure of simpler's simulator.
inline int32_t rt_available_cluster_count() {
  const int32_t clusters = tilestitch::simpler::runtime().clusters();
  return clusters > 0 ? clusters : 8;
}

inline int32_t rt_available_aiv_count() {
  return 2 * rt_available_cluster_count();
}

inline void SPIN_WAIT_HINT() {
  TILESTITCH_SIMPLER_MARK(polls);
  tilestitch::simpler::runtime().poll();
}
#define SPIN_WAIT_HINT SPIN_WAIT_HINT  // Sources define their own if it is no macro.

// Loops that wait for a task test this to learn that it has failed.
inline bool rt_is_fatal() {
  tilestitch::simpler::runtime().poll();
  return tilestitch::simpler::is_fatal();
}

#define rt_report_fatal(code, ...) \
  tilestitch::simpler::report_fatal(code, tilestitch::detail::Site::here(), __VA_ARGS__)

#define LOG_DEBUG(...) tilestitch::simpler::log(10, "DEBUG", __func__, __VA_ARGS__)
#define LOG_INFO(...) tilestitch::simpler::log(20, "INFO", __func__, __VA_ARGS__)
#define LOG_TIMING(...) tilestitch::simpler::log(25, "TIMING", __func__, __VA_ARGS__)
#define LOG_WARN(...) tilestitch::simpler::log(30, "WARN", __func__, __VA_ARGS__)
#define LOG_ERROR(...) tilestitch::simpler::log(40, "ERROR", __func__, __VA_ARGS__)
