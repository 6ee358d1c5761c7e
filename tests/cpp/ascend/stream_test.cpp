// A host program with streams and events of its own.
#include <dlfcn.h>

#include <tilestitch/tilestitch.h>
#include "ascend/emulated.h"

namespace tilestitch::ascend {
namespace {

using namespace cann;

class CallersStream : public testing::TestWithParam<ChipId> {
 protected:
  CallersStream() { cann.rtStreamCreate(&stream, 0); }

  // For the calls that tilestitch itself does not make.
  template <class... Values>
  void call(const char* name, Values... values) const {
    void* library = dlopen((toolkit(GetParam()) / "lib64/libruntime.so").c_str(), RTLD_NOW);
    ASSERT_EQ(reinterpret_cast<Status (*)(Values...)>(dlsym(library, name))(values...), 0) << name;
  }

  void copy_later(void* to, const void* from, CopyKind kind, Handle on) const {
    call("rtMemcpyAsync", to, sizeof(int32_t), from, sizeof(int32_t), kind, on);
  }

  Array word(const DeviceBuffer& memory) const {
    return device.view(Array(reinterpret_cast<int32_t*>(memory.address()), {1}));
  }

  // Until release().
  void hold(Handle held) const { cann.rtsValueWait(gate.memory().get(), 1, ValueTest::Equal, held); }
  void release() const { copy_to_device(npu, gate.address(), bytes_of(uint64_t{1})); }

  const int id = unused_id();
  Npu& npu = open_npu(id, GetParam());
  const Toolkit& cann = npu.cann();
  const Device device{npu.name(), {.emulate = true}};
  const Program program = device.load(TILESTITCH_SOURCE_DIR "/tests/cpp/api/bump");
  const DeviceBuffer gate{npu, bytes_of(uint64_t{0})};
  const DeviceBuffer a_memory{npu, bytes_of(0)}, b_memory{npu, bytes_of(0)};
  const Array a = word(a_memory), b = word(b_memory);
  Handle stream = nullptr;
};

TEST_P(CallersStream, RunsComeBetweenTheCallersCopiesAndOnlyWithTheStream) {
  const int32_t first = 20;
  int32_t last = 0;
  hold(stream);
  copy_later(a.address(), &first, CopyKind::HostToDevice, stream);
  program({{"a", a}, {"b", b}});
  EXPECT_EQ(*a.copy().data<int32_t>(), 1) << "without the stream, the run misses the upload";

  program.start({{"a", a}, {"b", b}}, {.stream = stream});
  copy_later(b.address(), a.address(), CopyKind::DeviceToDevice, stream);
  Handle event = nullptr, second = nullptr;
  cann.rtEventCreate(&event);
  cann.rtStreamCreate(&second, 0);
  cann.rtEventRecord(event, stream);
  call("rtStreamWaitEvent", second, event);
  const tilestitch::Run run = program.start({{"a", a}, {"b", b}}, {.stream = second});
  copy_later(&last, b.address(), CopyKind::DeviceToHost, second);

  EXPECT_EQ(cann.rtEventQuery.attempt(event), kEventBusy);
  EXPECT_FALSE(run.done());
  release();
  call("rtStreamSynchronize", second);
  EXPECT_EQ(last, first + 1 + 10);
  EXPECT_EQ(run.stats().tasks, 2);
}

TEST_P(CallersStream, GoesOnAfterARunThatFailsOrIsCancelled) {
  Handle other = nullptr;
  cann.rtStreamCreate(&other, 0);
  hold(stream);
  const tilestitch::Run waiting = program.start({{"a", a}, {"b", b}}, {.stream = stream});
  const tilestitch::Run queued = program.start({{"a", a}, {"b", b}}, {.stream = other});
  const tilestitch::Run failing = program.start({{"a", a}}, {.stream = stream});
  queued.cancel();
  cann.rtStreamSynchronizeWithTimeout(other, 5000);
  waiting.cancel();
  EXPECT_THROW(waiting.wait(), RunError);
  release();
  cann.rtStreamSynchronizeWithTimeout(stream, 5000);
  EXPECT_THROW(failing.wait(), ArgumentError);
  EXPECT_EQ(*a.copy().data<int32_t>(), 0);
}

TEST_P(CallersStream, MayBelongToAContextOfTheCallers) {
  Handle context = nullptr, own = nullptr, current = nullptr;
  call("rtCtxCreate", &context, 0, id);
  cann.rtStreamCreate(&own, 0);
  program({{"a", a}, {"b", b}}, {.stream = own});
  EXPECT_EQ(*b.copy().data<int32_t>(), 10);
  EXPECT_THROW(program.start({{"a", a}, {"b", b}}, {.stream = stream}), ArgumentError);
  cann.rtCtxGetCurrent(&current);
  EXPECT_EQ(current, context);
}

INSTANTIATE_TEST_SUITE_P(Chips, CallersStream, testing::Values(ChipId::A2A3, ChipId::A5));

}  // namespace
}  // namespace tilestitch::ascend
