// What an orchestration fills in before it submits, and what it gets back, under simpler's names.
#pragma once

#include <tilestitch_simpler/chip_tensor.h>

// Leaves the symbol tilestitch_simpler_NAME in a binary that uses the enclosing function, for the compile
// driver to find. Inlining may repeat it.
#define TILESTITCH_SIMPLER_MARK(name) asm(".set tilestitch_simpler_" #name ", 1")

constexpr int32_t INVALID_KERNEL_ID = -1;

struct MixedKernels {
  int32_t aic_kernel_id = INVALID_KERNEL_ID;
  int32_t aiv0_kernel_id = INVALID_KERNEL_ID;
  int32_t aiv1_kernel_id = INVALID_KERNEL_ID;
};

enum class PTO2ScopeMode : uint8_t { AUTO, MANUAL };
enum class TensorArgType : int32_t { INPUT, OUTPUT, INOUT, OUTPUT_EXISTING, NO_DEP };
enum class PredicateOp : uint8_t { NONE, EQ, NE, GT, LT, GE, LE };
enum DepFlags : uint8_t { DEP_NONE, DEP_WAIT, DEP_RETAIN };

constexpr DepFlags operator|(DepFlags a, DepFlags b) {
  return static_cast<DepFlags>(unsigned{a} | unsigned{b});
}

struct CorePredicateOperand {
  const ChipTensor* tensor = nullptr;
  uint32_t ndims = 0;
  uint32_t indices[MAX_TENSOR_DIMS] = {};
};

struct CoreTaskPredicate {
  CorePredicateOperand operand;
  PredicateOp op = PredicateOp::NONE;
  int64_t target = 0;
};

class PTO2LaunchSpec {
 public:
  void set_block_num(int16_t blocks) {
    TILESTITCH_SIMPLER_MARK(uses_several_cores);
    blocks_ = blocks;
  }
  int16_t block_num() const { return blocks_; }
  void set_core_num(int16_t blocks) { set_block_num(blocks); }  // a5's name.
  int16_t core_num() const { return blocks_; }
  void set_require_sync_start(bool together) { together_ = together; }
  bool require_sync_start() const { return together_; }

 private:
  int16_t blocks_ = 1;
  bool together_ = false;
};

// A tensor for the runtime to allocate.
struct TensorCreateInfo {
  TensorCreateInfo() = default;
  TensorCreateInfo(const uint32_t extents[], uint32_t rank, DataType type = DataType::FLOAT32,
                   bool manual = false, ChipTensor::Line line = ChipTensor::Line())
      : ndims(rank), dtype(type), manual_dep(manual) {
    tilestitch::simpler::expect(rank >= 1 && rank <= MAX_TENSOR_DIMS, "a tensor has 1 to 5 axes", line);
    std::copy_n(extents, rank, shapes);
  }

  template <class T = uint64_t>
  void set_initial_value(T value) {
    initial_value = to_u64(value);
    has_initial_value = true;
  }

  uint64_t buffer_size_bytes() const { return make_tensor_external(nullptr, shapes, ndims, dtype).nbytes(); }

  uint32_t shapes[MAX_TENSOR_DIMS] = {};
  uint32_t ndims = 0;
  DataType dtype = DataType::FLOAT32;
  bool manual_dep = false;
  bool has_initial_value = false;
  uint64_t initial_value = 0;
};

// The tensors last until the scope of the submit ends.
class TaskOutputTensors {
 public:
  PTO2TaskId task_id() const { return _id; }
  uint32_t size() const { return _count; }
  bool empty() const { return _count == 0; }

  const ChipTensor& get_ref(uint32_t index, ChipTensor::Line line = ChipTensor::Line()) const {
    tilestitch::simpler::expect(index < _count, "get_ref: the task did not allocate that many outputs", line);
    return *_tensors[index];
  }

  PTO2TaskId _id = PTO2TaskId::invalid();
  uint32_t _count = 0;
  const ChipTensor* _tensors[MAX_TENSOR_ARGS];
};

struct GraphSubmitResult {
  PTO2TaskId task_id = PTO2TaskId::invalid();
};

namespace tilestitch::simpler {

struct TensorArg {
  const ChipTensor& ref() const { return *tensor; }
  const TensorCreateInfo& create_info() const { return *info; }

  TensorArgType tag;
  const ChipTensor* tensor;  // Null for an OUTPUT, which has `info` instead.
  const TensorCreateInfo* info;
};

// It points to its tensors and dependencies, which must last until the submit. Misuse is noted, and becomes
// fatal then. Args has the storage.
class TaskArgs {
 public:
  TaskArgs(const TaskArgs&) = delete;
  TaskArgs& operator=(const TaskArgs&) = delete;

  int32_t tensor_count() const { return tensor_count_; }
  int32_t scalar_count() const { return scalar_count_; }
  const uint64_t* scalars() const { return scalars_; }
  const uint64_t* scalar_data() const { return scalars_; }
  TensorArgType tag(int32_t index) const { return tensor(index).tag; }

  const TensorArg& tensor(int32_t index, Line line = Line()) const {
    expect(index >= 0 && index < tensor_count_, "tensor(i): there are not that many tensor arguments", line);
    return tensors_[index];
  }

  template <class T = uint64_t>
  T scalar(int32_t index, Line line = Line()) const {
    expect(index >= 0 && index < scalar_count_, "scalar(i): there are not that many scalar arguments", line);
    return from_u64<T>(scalars_[index]);
  }

  // Taking T& refuses a temporary, whose address would dangle.
  template <class... T>
  void add_input(T&... tensors) {
    (add({TensorArgType::INPUT, &tensors, nullptr}), ...);
  }

  template <class... T>
  void add_inout(T&... tensors) {
    (add({TensorArgType::INOUT, &tensors, nullptr}), ...);
  }

  template <class... T>
  void add_no_dep(T&... tensors) {
    (add({TensorArgType::NO_DEP, &tensors, nullptr}), ...);
  }

  template <class... T>
  void add_output(T&... outputs) {
    (add(as_output(outputs)), ...);
  }

  template <class... T>
  void add_scalar(T... values) {
    static_assert(((std::is_arithmetic_v<T> || std::is_enum_v<T>)&&...), "a scalar is a number or an enum");
    (add_word(to_u64(values)), ...);
  }

  void add_scalars(const uint64_t* words, int count) {
    if (count < 0) set_error("add_scalars: the count is negative");
    for (int i = 0; i < count; ++i) add_word(words[i]);
  }

  void add_scalars_i32(const int32_t* values, int count) {
    if (count < 0) set_error("add_scalars_i32: the count is negative");
    for (int i = 0; i < count; ++i) add_word(to_u64(values[i]));
  }

  void copy_scalars_from(const TaskArgs& source, int first, int count) {
    if (first < 0 || count > source.scalar_count_ - first) {
      return set_error("copy_scalars_from: the source does not have these scalars");
    }
    add_scalars(source.scalars_ + first, count);
  }

  void set_dependencies(const PTO2TaskId* tasks, uint32_t count) {
    if (count > 0 && tasks == nullptr) return set_error("set_dependencies: the array is null");
    if (count > 0 && after_count_ > 0) return set_error("set_dependencies: it has been called already");
    after_ = tasks;
    after_count_ = count;
  }

  // Every dependency both waits and retains, which is never less safe than what was asked for.
  void set_dependencies_with_kinds(const PTO2TaskId* tasks, const DepFlags* /*kinds*/, uint32_t count) {
    set_dependencies(tasks, count);
  }

  uint32_t explicit_dep_count() const { return after_count_; }
  PTO2TaskId explicit_dep(uint32_t index) const { return after_[index]; }
  const PTO2TaskId* _after() const { return after_; }

  void set_predicate(const CoreTaskPredicate& predicate) { predicate_ = predicate; }
  const CoreTaskPredicate& predicate() const { return predicate_; }

  // A hint to simpler's scheduler, and marks for its diagnostics. None of them changes a result.
  void set_allow_early_resolve(bool allow = true) { early_resolve_ = allow; }
  bool allow_early_resolve() const { return early_resolve_; }
  template <class... T>
  void dump(T&... /*arguments*/) {}
  void set_task_timing_slot(int32_t slot) {
    if (slot < 0 || slot > 15) set_error("set_task_timing_slot: the slots are 0 to 15");
  }

  // Both keep launch_spec. Only reset() clears the error.
  void clear() {
    tensor_count_ = scalar_count_ = after_count_ = 0;
    predicate_ = {};
    early_resolve_ = false;
  }
  void reset() {
    clear();
    has_error = false;
    error_msg = nullptr;
  }

  void set_error(const char* message) {
    if (!std::exchange(has_error, true)) error_msg = message;
  }

  PTO2LaunchSpec launch_spec;
  bool has_error = false;
  const char* error_msg = nullptr;

 protected:
  TaskArgs(TensorArg* tensors, int32_t most_tensors, uint64_t* scalars, int32_t most_scalars)
      : tensors_(tensors), scalars_(scalars), most_tensors_(most_tensors), most_scalars_(most_scalars) {}

  const PTO2TaskId* after_ = nullptr;
  uint32_t after_count_ = 0;

 private:
  static TensorArg as_output(const ChipTensor& tensor) {
    return {TensorArgType::OUTPUT_EXISTING, &tensor, {}};
  }
  static TensorArg as_output(const TensorCreateInfo& info) { return {TensorArgType::OUTPUT, {}, &info}; }

  // Not inline, because large generated orchestrations would take several times as long to compile.
  [[gnu::noinline]] void add(const TensorArg& tensor) {
    if (scalar_count_ > 0) return set_error("a tensor was added after a scalar; add the tensors first");
    if (tensor_count_ == most_tensors_) return set_error("too many tensors: a task takes 32, a graph 128");
    tensors_[tensor_count_++] = tensor;
  }

  [[gnu::noinline]] void add_word(uint64_t word) {
    if (scalar_count_ == most_scalars_) return set_error("too many scalars: a task takes 16, a graph 64");
    scalars_[scalar_count_++] = word;
  }

  TensorArg* const tensors_;
  uint64_t* const scalars_;
  const int32_t most_tensors_;
  const int32_t most_scalars_;
  int32_t tensor_count_ = 0;
  int32_t scalar_count_ = 0;
  CoreTaskPredicate predicate_;
  bool early_resolve_ = false;
};

template <int32_t kTensors, int32_t kScalars>
class Args : public TaskArgs {
 public:
  Args() : TaskArgs(tensor_storage_, kTensors, scalar_storage_, kScalars) {}

 private:
  TensorArg tensor_storage_[kTensors];
  uint64_t scalar_storage_[kScalars];
};

}  // namespace tilestitch::simpler

using CoreTaskArgs = tilestitch::simpler::Args<MAX_TENSOR_ARGS, MAX_SCALAR_ARGS>;
using GraphTaskArgs = tilestitch::simpler::Args<128, 64>;
using ChipTaskArgs = tilestitch::simpler::Args<256, 128>;

template <size_t kMost = 16>
class CoreTaskArgsWithDeps : public CoreTaskArgs {
 public:
  template <class... Ids>
  void add_dep(Ids... tasks) {
    if (after_count_ + sizeof...(Ids) > kMost)
      return set_error("add_dep: raise N in CoreTaskArgsWithDeps<N>");
    after_ = storage_;
    ((storage_[after_count_++] = tasks), ...);
  }

  template <class... Ids>
  void add_dep_wait(Ids... tasks) {
    add_dep(tasks...);
  }

  CoreTaskArgs& finalize_for_submit() { return *this; }

 private:
  PTO2TaskId storage_[kMost];
};
