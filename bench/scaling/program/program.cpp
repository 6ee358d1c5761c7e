// Patterns in which a task meets most of the earlier ones. Their tasks grow with the tensor's longest axis.
#include <tilestitch/program.h>

using Tensor = ts::Tensor<uint32_t>;

struct Tasks {
  ts::Kernel write, add, read_into;
  Tensor total;

  void read(const Tensor& view) const { read_into(view, total); }
};

static Tensor column(const Tensor& x, int64_t index) {
  return x.slice(1, index, index + 1);
}

static void write_rows(const Tasks& tasks, const Tensor& x) {
  for (int64_t i = 0; i < x.shape(0); ++i) tasks.write(x[i]);
}

static void write_columns(const Tasks& tasks, const Tensor& x) {
  for (int64_t i = 0; i < x.shape(1); ++i) tasks.write(column(x, i));
}

static void rows_then_columns(const Tasks& tasks, const Tensor& x) {
  write_rows(tasks, x);
  write_columns(tasks, x);
}

static void columns_then_rows(const Tasks& tasks, const Tensor& x) {
  write_columns(tasks, x);
  for (int64_t i = 0; i < x.shape(0); ++i) tasks.read(x[i]);
}

static void sweeps(const Tasks& tasks, const Tensor& x) {
  for (int sweep = 0; sweep < 4; ++sweep) rows_then_columns(tasks, x);
}

static void rows_and_columns_in_turn(const Tasks& tasks, const Tensor& x) {
  for (int64_t i = 0; i < x.shape(0); ++i) {
    tasks.write(x[i]);
    tasks.write(column(x, i));
  }
}

static void accumulated_rows(const Tasks& tasks, const Tensor& x) {
  for (int sweep = 0; sweep < 2; ++sweep) {
    for (int64_t i = 0; i < x.shape(0); ++i) tasks.add(x[i]);
    for (int64_t i = 0; i < x.shape(1); ++i) tasks.read(column(x, i));
  }
}

static void growing_prefix(const Tasks& tasks, const Tensor& x) {
  write_rows(tasks, x);
  for (int64_t i = 0; i < x.shape(0); ++i) tasks.read(x.slice(0, 0, i + 1));
}

static void appended_prefix(const Tasks& tasks, const Tensor& x) {
  for (int64_t i = 0; i < x.shape(0); ++i) {
    tasks.write(x[i]);
    tasks.read(x.slice(0, 0, i + 1));
  }
}

static void shrinking_suffix(const Tasks& tasks, const Tensor& x) {
  write_rows(tasks, x);
  for (int64_t i = 0; i < x.shape(0); ++i) tasks.read(x.slice(0, i, x.shape(0)));
}

static void elimination(const Tasks& tasks, const Tensor& x) {
  for (int64_t i = 0; i < x.shape(0); ++i) {
    tasks.write(x[i]);
    tasks.add(x.slice(0, i, x.shape(0)));
  }
}

static void sliding_window(const Tasks& tasks, const Tensor& x) {
  for (int64_t i = 0; i < x.shape(0); ++i) {
    tasks.write(x[i]);
    tasks.read(x.slice(0, std::max<int64_t>(0, i - x.shape(0) / 4), i + 1));
  }
}

static void ring(const Tasks& tasks, const Tensor& x) {
  for (int64_t i = 0; i < 2 * x.shape(0); ++i) {
    tasks.write(x[i % x.shape(0)]);
    tasks.read(x);
  }
}

// Two sequences, one after the other, use the same cache.
static void heads_first(const Tasks& tasks, const Tensor& cache) {
  for (int sequence = 0; sequence < 2; ++sequence) {
    for (int64_t i = 0; i < cache.shape(1); ++i) {
      for (int64_t head = 0; head < cache.shape(0); ++head) {
        tasks.write(cache[head][i]);
        tasks.read(cache[head].slice(0, 0, i + 1));
      }
    }
  }
}

static void positions_first(const Tasks& tasks, const Tensor& cache) {
  heads_first(tasks, cache.transpose(0, 1));
}

// In the order of PATTERNS in measure.py.
constexpr void (*kPatterns[])(const Tasks&, const Tensor&) = {rows_then_columns,
                                                              columns_then_rows,
                                                              sweeps,
                                                              rows_and_columns_in_turn,
                                                              accumulated_rows,
                                                              growing_prefix,
                                                              appended_prefix,
                                                              shrinking_suffix,
                                                              elimination,
                                                              sliding_window,
                                                              ring,
                                                              heads_first,
                                                              positions_first};

static void submit(ts::Graph& g, int pattern, const Tensor& x, const Tensor& total) {
  kPatterns[pattern]({g.kernel("write"), g.kernel("add"), g.kernel("read"), total}, x);
}

TILESTITCH_PROGRAM(ts::Graph& g) {
  const auto pattern = g.scalar<int>("pattern");
  const Tensor x = g.inout<uint32_t>("x");
  const Tensor total = g.output<uint32_t>("total", {});
  if (g.scalar<bool>("called")) {
    g.call(submit, pattern, x, total);
  } else {
    submit(g, pattern, x, total);
  }
}
