// Plays a script of exchanges and kernels on views of one matrix, or else one of a few fixed scenes.
#include <stdexcept>
#include <vector>

#include <tilestitch/program.h>

namespace {

using Floats = ts::Tensor<float>;

// As in rank_scripts.py.
enum Step : uint8_t {
  kSend,
  kReceive,
  kAllReduce,
  kBroadcast,
  kAllGather,
  kReduceScatter,
  kAllToAll,
  kUpdate,
  kLinger,
  kCrash,
  kThrow,
  kRead,
  kSumIntegers
};
enum Scene : uint8_t {
  kScript,
  kTypes,
  kRecorded,
  kRing,
  kSilence,
  kSymmetricLoop,
  kAtomicSums,
  kManyReceives,
  kMisuse
};

constexpr int kViewNumbers = 6;

Floats view_of(const Floats& matrix, const int64_t* numbers) {
  const Floats part = matrix.slice(0, numbers[0], numbers[1]).slice(1, numbers[2], numbers[3], numbers[4]);
  return numbers[5] != 0 ? part.transpose(0, 1) : part;
}

void play(ts::Graph& g, const Floats& matrix, const int64_t* row) {
  const int64_t number = row[1];
  const Floats to = view_of(matrix, row + 2);
  const Floats from = view_of(matrix, row + 2 + kViewNumbers);
  if (row[0] == kSend) g.send(to, number);
  if (row[0] == kReceive) g.receive(to, number);
  if (row[0] == kAllReduce) g.all_reduce(to);
  if (row[0] == kBroadcast) g.broadcast(to, number);
  if (row[0] == kAllGather) g.all_gather(to, from);
  if (row[0] == kReduceScatter) g.reduce_scatter(to, from);
  if (row[0] == kAllToAll) g.all_to_all(to, from);
  if (row[0] == kUpdate) g.kernel("update")(from, to);
  if (row[0] == kLinger) g.kernel("linger")(to, number);
  if (row[0] == kCrash) g.kernel("linger")(to, -1);
  if (row[0] == kThrow) throw std::runtime_error("the script says so");
  if (row[0] == kRead) g.read(to);
  if (row[0] == kSumIntegers) g.all_reduce(g.zeros<int32_t>({to.size()}));
}

void play_script(ts::Graph& g) {
  const auto script = g.input<int64_t>("script");
  const auto matrix = g.inout<float>("matrix");
  const auto numbers = script.reshape({script.size()});
  std::vector<int64_t> rows;
  rows.reserve(numbers.size());
  for (int64_t i = 0; i < numbers.size(); ++i) rows.push_back(g.read(numbers[i]));
  for (int64_t step = 0; step < script.shape(0); ++step) play(g, matrix, &rows[step * script.shape(1)]);
}

void sum_types(ts::Graph& g) {
  g.all_reduce(g.inout<float>("float32"));
  g.all_reduce(g.inout<half>("float16"));
  g.all_reduce(g.inout<bfloat16_t>("bfloat16"));
  g.all_reduce(g.inout<int8_t>("int8"));
  g.all_reduce(g.inout<uint16_t>("uint16"));
  g.all_reduce(g.inout<int32_t>("int32"));
  g.all_reduce(g.inout<int64_t>("int64"));
}

// Passes the row on, adds twice what has come, and sums that over the ranks.
void pass_and_sum(ts::Graph& g, const Floats& row) {
  const auto arrived = g.temp<float>({1, row.size()});
  g.send(row, (g.rank() + 1) % g.ranks());
  g.receive(arrived, (g.rank() + g.ranks() - 1) % g.ranks());
  g.kernel("update")(arrived, row);
  g.all_reduce(row);
}

// In each round a rank puts its row into the next one's window, and adds twice what it finds in its own. A
// counter that only grows says that the row has come, and another that it has been read.
void pass_round_ring(ts::Graph& g, const Floats& row, int64_t rounds, int64_t slow_rank) {
  const int next = (g.rank() + 1) % g.ranks();
  const int previous = (g.rank() + g.ranks() - 1) % g.ranks();
  const auto inbox = g.symmetric<float>({1, row.size()});
  const auto counters = g.symmetric<int32_t>({2, 16});
  for (int64_t round = 0; round < rounds; ++round) {
    g.kernel("await")(counters[1], round);
    g.kernel("put")(row, inbox.on(next));
    g.kernel("notify")(counters.on(next)[0]);
    g.kernel("await")(counters[0], round + 1);
    if (g.rank() == slow_rank) g.kernel("linger")(row, 5);
    g.kernel("update")(inbox, row);
    g.kernel("notify")(counters.on(previous)[1]);
  }
}

// Rank 0 waits for a signal, and the others do what `how` says instead of sending it.
void stay_silent(ts::Graph& g, int64_t how) {
  const auto counter = g.symmetric<int32_t>({16});
  if (g.rank() == 0) return g.kernel("await")(counter, 1);
  if (how != 0) g.kernel("linger")(g.zeros<float>({1, 1}), how);
}

// Each is dropped while its tasks are queued, and must come back as zeros.
void make_again_and_again(ts::Graph& g, const Floats& row, int64_t rounds) {
  const auto one = g.output<float>("sums", {1, row.size()});
  for (int64_t round = 0; round < rounds; ++round) {
    const auto mine = g.symmetric<float>({1 + round % 3 * 1024, row.size()}).slice(0, 0, 1);
    g.kernel("add_to")(row, mine.on((g.rank() + 1) % g.ranks()));
    g.all_reduce(g.temp<float>({0}));
    g.kernel("update")(mine, one);
  }
}

void add_on_rank_0(ts::Graph& g, const Floats& row, int64_t blocks) {
  const auto sums = g.symmetric<float>({1, row.size()});
  g.kernel("add_to").blocks(blocks)(row, sums.on(0));
  g.all_reduce(g.temp<float>({0}));
  g.kernel("update")(sums, g.output<float>("sums", {1, row.size()}));
}

// More than the submitter may have unfinished, before the first send.
void receive_first(ts::Graph& g, const Floats& matrix) {
  const auto arrived = g.output<float>("arrived", {matrix.shape(0), matrix.shape(1)});
  for (int64_t i = 0; i < matrix.shape(0); ++i) g.receive(arrived[i], (g.rank() + g.ranks() - 1) % g.ranks());
  for (int64_t i = 0; i < matrix.shape(0); ++i) g.send(matrix[i], (g.rank() + 1) % g.ranks());
}

void misuse(ts::Graph& g, int64_t which) {
  if (which == 0) g.all_reduce(g.input<float>("matrix"));
  if (which == 1) g.all_reduce(g.zeros<bool>({4}));
  if (which == 2) g.zeros<float>({4}).on(0);
  if (which == 3) g.symmetric<float>({4}).on(g.ranks());
  if (which == 4) g.symmetric<float>({4 + g.rank()});
  if (which == 5) g.send(Floats(), 0);
}

}  // namespace

TILESTITCH_PROGRAM(ts::Graph& g) {
  const auto scene = g.scalar<int32_t>("scene");
  const auto count = g.scalar<int64_t>("count");
  if (scene == kScript) return play_script(g);
  if (scene == kTypes) return sum_types(g);
  if (scene == kSilence) return stay_silent(g, count);
  if (scene == kMisuse) return misuse(g, count);
  const auto matrix = g.inout<float>("matrix");
  if (scene == kRecorded) {
    for (int64_t row = 0; row < matrix.shape(0); ++row) g.call(pass_and_sum, matrix.slice(0, row, row + 1));
  }
  if (scene == kRing) pass_round_ring(g, matrix, count, /*slow_rank=*/1);
  if (scene == kSymmetricLoop) make_again_and_again(g, matrix, count);
  if (scene == kAtomicSums) add_on_rank_0(g, matrix, count);
  if (scene == kManyReceives) receive_first(g, matrix);
}
