"""What a run would take on the chip."""

import json
import re
from itertools import pairwise

import numpy as np
import pytest
from browser import page_text
from folders import command
from tile_folders import make_tile_folder

import tilestitch as ts

HZ = 1.85e9
HBM = 24 * 32 * HZ
ISSUE_CYCLES = 8
TO_A_CORE_AND_BACK = 1.5e-6

# Each with the cycles that PTO-ISA publishes for a2a3.
INSTRUCTIONS = {
    "TADD(c, a, b)": 160,
    "TMUL(c, a, b)": 168,
    "TDIV(c, a, b)": 288,
    "TEXP(c, a)": 159,
    "TMINS(c, a, 1.0f)": 87,
    "TROWSUM(column, a, c)": 492,
    "TROWEXPAND(c, a)": 933,
    "TCOLSUM(row, a)": 1263,
    "TLOAD(large, square)": 776,
}

COMMON = """#include <tilestitch/kernel.h>
#include <pto/pto-inst.hpp>
using namespace pto;
template <class T, int kRows, int kCols, int kPitch = kCols>
using Global = GlobalTensor<T, Shape<1, 1, 1, kRows, kCols>, Stride<1, 1, 1, kPitch, 1>>;
template <int kRows, int kCols>
using Floats = Tile<TileType::Vec, float, kRows, kCols>;
template <pipe_t kFrom, pipe_t kTo>
void order() {
  set_flag(kFrom, kTo, EVENT_ID7);
  wait_flag(kFrom, kTo, EVENT_ID7);
}
"""
KERNELS = {
    "vector/one": """TILESTITCH_KERNEL(ts::In<float> x, int which) {
  Floats<64, 64> a, b, c;
  Floats<1, 64> row;
  Floats<128, 128> large;
  Tile<TileType::Vec, float, 64, 1, BLayout::ColMajor> column;
  TASSIGN(a, 0); TASSIGN(b, 0x4000); TASSIGN(c, 0x8000); TASSIGN(row, 0xc000); TASSIGN(column, 0xc000);
  TASSIGN(large, 0);
  Global<float, 128, 128> square(x.data());
  Global<float, 128, 8, 128> narrow(x.data());
  Floats<128, 8> strip;
  TASSIGN(strip, 0);
  if (which == -1) TLOAD(strip, narrow);
  Tile<TileType::Vec, float, 128, 16, BLayout::RowMajor, 128, 8> gapped;
  TASSIGN(gapped, 0x4000);
  if (which == -2) TADD(strip, strip, strip);
  if (which == -3) TADD(strip, gapped, strip);
  if (which == -4) TADD(strip, strip, gapped);
  if (which == -5) TADD(gapped, strip, strip);
"""
    + "".join(f"  if (which == {n}) {call};\n" for n, call in enumerate(INSTRUCTIONS))
    + "}",
    # y = exp(x) `steps` times over, a piece at a time, through one buffer or two.
    "vector/stream": """TILESTITCH_KERNEL(ts::In<float> x, ts::Out<float> y, int buffers, int steps) {
  Floats<1, 8192> in, out;
  const int64_t pieces = x.size() / 8192 / ts::block_count();
  for (int n = 0; n < buffers; ++n) {
    set_flag(PIPE_V, PIPE_MTE2, event_t(n));
    set_flag(PIPE_MTE3, PIPE_V, event_t(n));
  }
  for (int64_t n = 0; n < pieces; ++n) {
    const auto slot = event_t(n % buffers);
    const int64_t first = (ts::block_index() * pieces + n) * 8192;
    Global<float, 1, 8192> from(x.data() + first), to(y.data() + first);
    TASSIGN(in, slot * 0x10000);
    TASSIGN(out, slot * 0x10000 + 0x8000);
    wait_flag(PIPE_V, PIPE_MTE2, slot);
    TLOAD(in, from);
    order<PIPE_MTE2, PIPE_V>();
    wait_flag(PIPE_MTE3, PIPE_V, slot);
    for (int step = 0; step < steps; ++step) {
      TEXP(out, in);
      pipe_barrier(PIPE_V);
    }
    set_flag(PIPE_V, PIPE_MTE2, slot);
    order<PIPE_V, PIPE_MTE3>();
    TSTORE(to, out);
    set_flag(PIPE_MTE3, PIPE_V, slot);
  }
  for (int n = 0; n < buffers; ++n) {
    wait_flag(PIPE_V, PIPE_MTE2, event_t(n));
    wait_flag(PIPE_MTE3, PIPE_V, event_t(n));
  }
  pipe_barrier(PIPE_ALL);
}""",
    # In each round a different block works, and then all meet.
    "vector/meet": """TILESTITCH_KERNEL(ts::InOut<int32_t> counter, int rounds, bool in_memory) {
  Floats<128, 128> a;
  TASSIGN(a, 0);
  for (int round = 0; round < rounds; ++round) {
    for (int n = 0; n < 100 && round % ts::block_count() == ts::block_index(); ++n) {
      TEXPANDS(a, 1.0f);
      pipe_barrier(PIPE_V);
    }
    Global<int32_t, 1, 8> word(counter.data());
    if (in_memory) SYNCALL<SyncAllMode::Soft, SyncCoreType::AIVOnly>(word);
    else SYNCALL<SyncCoreType::AIVOnly>();
  }
}""",
    # The cube works, and only then the vector cores.
    "mixed/relay": """TILESTITCH_KERNEL(ts::In<float> x, ts::InOut<float> ring, int products, int steps) {
  using Pipe = TPipe<0, DIR_C2V, 64 * 64 * sizeof(float), 2>;
  Pipe pipe(ring.data() + ts::block_index() * 2 * 64 * 64, 0, 0);
#ifdef __DAV_CUBE__
  Tile<TileType::Mat, half, 64, 64, BLayout::ColMajor, 64, 64, SLayout::RowMajor> staged;
  TileLeft<half, 64, 64> left;
  TileRight<half, 64, 64> right;
  TileAcc<float, 64, 64> product;
  TASSIGN(staged, 0); TASSIGN(left, 0); TASSIGN(right, 0); TASSIGN(product, 0);
  Global<half, 64, 64> from(reinterpret_cast<half*>(x.data()));
  TLOAD(staged, from);
  order<PIPE_MTE2, PIPE_MTE1>();
  TMOV(left, staged);
  TMOV(right, staged);
  order<PIPE_MTE1, PIPE_M>();
  TMATMUL(product, left, right);
  for (int n = 1; n < products; ++n) TMATMUL_ACC(product, product, left, right);
  order<PIPE_M, PIPE_FIX>();
  TPUSH<Pipe, decltype(product), TileSplitAxis::TILE_UP_DOWN>(pipe, product);
#else
  Floats<32, 64> part, result;
  TASSIGN(result, 0x10000);
  TPOP<Pipe, decltype(part), TileSplitAxis::TILE_UP_DOWN>(pipe, part);
  order<PIPE_MTE2, PIPE_V>();
  for (int n = 0; n < steps; ++n) {
    TEXP(result, part);
    pipe_barrier(PIPE_V);
  }
  TFREE<Pipe, TileSplitAxis::TILE_UP_DOWN>(pipe);
#endif
  pipe_barrier(PIPE_ALL);
}""",
    # Each block works once the one before has, by a signal or by polling.
    "vector/chain": """TILESTITCH_KERNEL(ts::InOut<int32_t> turn, int way, int rounds) {
  Floats<128, 128> a;
  TASSIGN(a, 0);
  Global<int32_t, 1, 1> word(turn.data());
  const auto raw = reinterpret_cast<uint32_t*>(turn.data());
  const int me = ts::block_index();
  if (way == 0) while (ld_dev(raw, 0) < me) {}
  if (way == 1) comm::TWAIT(word, me, comm::WaitCmp::GE);
  if (way == 2) comm::TWAIT(word, me, comm::WaitCmp::EQ);
  if (way == 3) comm::TWAIT(word, 1 - me, comm::WaitCmp::LT);
  if (way == 4 && me > 0) comm::TWAIT(word, 0, comm::WaitCmp::NE);
  for (int n = 0; n < rounds; ++n) {
    TEXPANDS(a, 1.0f);
    pipe_barrier(PIPE_ALL);
  }
  if (way == 0) st_dev(uint32_t(me + 1), raw, 0);
  else comm::TNOTIFY(word, way == 3 ? -1 : 1, comm::NotifyOp::AtomicAdd);
}""",
    "vector/put": """TILESTITCH_KERNEL(ts::In<float> x, ts::Out<float> y, int rows, bool twice) {
  Tile<TileType::Vec, float, 64, 64, BLayout::RowMajor, DYNAMIC, 64> ping(rows), pong(rows);
  TASSIGN(ping, 0); TASSIGN(pong, 0x4000);
  Global<float, 256, 64> from(x.data()), to(y.data());
  if (twice) comm::TPUT(to, from, ping, pong);
  else comm::TPUT(to, from, ping);
}""",
    "vector/automatic": """TILESTITCH_KERNEL(ts::In<float> x, ts::Out<float> y, int row) {
  Floats<64, 64> a;
  Floats<32, 64> part;
  Global<float, 64, 64> from(x.data()), to(y.data());
  TLOAD(a, from);
  TSUBVIEW(part, a, row, 0);
  TEXP(part, part);
  TSTORE(to, a);
}""",
    "vector/read": """TILESTITCH_KERNEL(ts::In<float> unused, ts::In<float> x) {
  Floats<1, 8192> a;
  TASSIGN(a, 0);
  for (int64_t n = ts::block_index(); n < x.size() / 8192; n += ts::block_count()) {
    Global<float, 1, 8192> from(x.data() + n * 8192);
    TLOAD(a, from);
  }
}""",
    "vector/plain": """TILESTITCH_KERNEL(ts::Out<float> y) {
  for (int n = 0; n < y.size(); ++n) y.data()[n] = 1;
}""",
}
PROGRAM = """auto x = g.input<float>("x");
  auto y = g.output<float>("y", {x.size()});
  const auto number = [&](const char* name) { return g.scalar<int>(name); };
  const int kernel = number("kernel"), blocks = number("blocks"), a = number("a"), b = number("b");
  const int calls = number("calls"), chained = number("chained");
  const auto label = g.label("<b>work</b>");
  std::vector<ts::Tensor<float>> kept;
  for (int n = 0; n < calls; ++n) {
    auto to = chained == 1 ? y : g.temp<float>({x.size()});
    if (kernel == 0) g.kernel("one")(x, a);
    if (kernel == 1) g.kernel("stream").blocks(blocks)(x, to, a, b);
    if (kernel == 2) g.kernel("meet").blocks(blocks)(g.zeros<int32_t>({16}), a, b);
    if (kernel == 3) g.kernel("relay").blocks(blocks)(x, g.temp<float>({blocks, 2, 64, 64}), a, b);
    if (kernel == 4) g.kernel("chain").blocks(blocks)(g.zeros<int32_t>({16}), a, b);
    if (kernel == 5) g.kernel("put")(x, to, a, b);
    if (kernel == 6) g.kernel("automatic")(x, to, a);
    if (kernel == 7) g.kernel("read").blocks(48)(g.temp<float>({a}), x);
    if (kernel == 8) g.kernel("plain")(to);
    if (chained == 2) g.read(to[0]);
    if (chained == 3) kept.push_back(to);
  }
  for (const auto& each : kept) g.kernel("read").blocks(48)(x, each);"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = make_tile_folder(tmp_path_factory.mktemp("estimated"), PROGRAM)
    (folder / "common.h").write_text("#include <vector>\n")
    (folder / "mixed").mkdir()
    for name, text in KERNELS.items():
        (folder / f"{name}.cpp").write_text("#define __PTO_AUTO__\n" * ("automatic" in name) + COMMON + text)
    return folder


@pytest.fixture(scope="module")
def program(folder):
    return ts.Device(estimate=True, threads=3).load(folder)


def arguments(kernel, a=0, b=0, *, pieces=2, blocks=1, calls=1, chained=0):
    numbers = {"a": a, "b": b, "blocks": blocks, "calls": calls, "chained": chained}
    index = [name.split("/")[1] for name in KERNELS].index(kernel)
    return {"x": np.zeros(pieces * 8192, np.float32), "kernel": index, **numbers}


def run(program, *words, **named):
    program.run(arguments(*words, **named))
    return program.stats


def seconds(program, *words, **named):
    return run(program, *words, **named).estimated_seconds


def cycles(program, *words, **named):
    (kernel,) = run(program, *words, **named).estimated_kernels
    return kernel.seconds * HZ


@pytest.mark.parametrize("call", INSTRUCTIONS)
def test_an_instruction_takes_about_its_published_cycles(program, call):
    taken = cycles(program, "one", list(INSTRUCTIONS).index(call)) - ISSUE_CYCLES
    assert taken == pytest.approx(INSTRUCTIONS[call], rel=0.1)


def test_short_lines_cost_whole_sectors(program):
    (kernel,) = run(program, "one", -1).estimated_kernels
    assert kernel.bytes_loaded == 128 * 32
    assert kernel.seconds * HZ == pytest.approx(264 + 128 * 128 / 128, rel=0.05)


def test_gaps_between_rows_cost_the_same_in_any_operand(program):
    dense, *gapped = (cycles(program, "one", which) for which in (-2, -3, -4, -5))
    assert gapped == pytest.approx([dense + 2 * (128 - 16)] * 3)


def test_a_copy_between_ranks_pays_for_each_piece(program):
    small, large, doubled = (cycles(program, "put", *stage) for stage in [(1, 0), (64, 0), (64, 1)])
    assert small == pytest.approx(256 * 2 * 264, rel=0.05)
    assert large < small / 20 and doubled < 0.7 * large


def test_in_auto_mode_any_part_of_a_tile_waits_for_the_whole(program):
    assert cycles(program, "automatic", 32) == cycles(program, "automatic", 0)


def test_a_view_that_is_not_used_changes_nothing(program):
    without, beside = (seconds(program, "read", size, pieces=480) for size in (1, 1 << 24))
    assert without == beside > 480 * 8192 * 4 / HBM


def test_scratch_leaves_the_cache_when_too_much_is_in_use(program):
    def bound(calls):
        stats = run(program, "stream", 2, 0, pieces=48 * 32, blocks=48, calls=calls, chained=3)
        return next(kernel.bound for kernel in stats.estimated_kernels if kernel.name == "read")

    assert (bound(2), bound(8)) == ("L2", "HBM")


@pytest.mark.parametrize(("way", "turns"), [(0, 6), (1, 6), (2, 6), (3, 6), (4, 2)])
def test_signals_order_blocks(program, way, turns):
    alone = cycles(program, "chain", way, 100)
    assert cycles(program, "chain", way, 100, blocks=6) == pytest.approx(turns * alone, rel=0.02)


def test_double_buffering_pays_and_the_numbers_say_why(program):
    (single,) = run(program, "stream", 1, 3, pieces=32).estimated_kernels
    (double,) = run(program, "stream", 2, 3, pieces=32).estimated_kernels
    assert double.seconds < 0.65 * single.seconds
    assert (single.bound, double.bound) == ("waits", "PIPE_V")
    assert (single.buffer_peaks, double.buffer_peaks) == ({"Vec": 0x10000}, {"Vec": 0x20000})
    for kernel in (single, double):
        assert kernel.bytes_loaded == kernel.bytes_stored == 32 * 8192 * 4
        assert kernel.flops == 3 * 32 * 8192
        assert kernel.pipes["PIPE_V"] * kernel.seconds * HZ == pytest.approx(32 * 3 * 256)


def test_blocks_share_the_cores(program):
    def span(blocks):
        return cycles(program, "stream", 1, 800, pieces=blocks, blocks=blocks)

    alone = span(1)
    assert span(48) / alone == pytest.approx(1, abs=0.05)
    assert span(49) / alone == pytest.approx(2, abs=0.05)


def test_blocks_share_hbm_and_a_second_reading_comes_from_the_cache(program):
    sizes = {"pieces": 48 * 32, "blocks": 48}
    once = run(program, "stream", 2, 1, **sizes)
    assert once.estimated_kernels[0].bound == "HBM"
    assert once.estimated_seconds == pytest.approx(48 * 32 * 8192 * 4 / HBM, rel=0.15)
    again = seconds(program, "stream", 2, 1, calls=2, chained=1, **sizes) - once.estimated_seconds
    assert 2 * 48 * 32 * 8192 * 4 / (24 * 110 * HZ) < again < 0.75 * once.estimated_seconds


@pytest.mark.parametrize("chained", [1, 2], ids=["by edges", "by reads"])
def test_ordered_tasks_add_up_and_others_overlap(program, chained):
    one = run(program, "stream", 1, 100)
    assert one.estimated_seconds - one.estimated_kernels[0].seconds == pytest.approx(TO_A_CORE_AND_BACK)
    assert seconds(program, "stream", 1, 100, calls=10) < 1.1 * one.estimated_seconds
    ten = seconds(program, "stream", 1, 100, calls=10, chained=chained)
    assert ten == pytest.approx(10 * one.estimated_seconds)


def test_tiny_tasks_are_bound_by_their_dispatch(program):
    stats = run(program, "one", 0, calls=1000)
    assert stats.estimated_kernels[0].bound == "dispatch"
    assert stats.estimated_seconds == pytest.approx(1000 * 0.1e-6, rel=0.02)


@pytest.mark.parametrize("in_memory", [0, 1])
def test_blocks_that_meet_wait_for_the_slowest(program, in_memory):
    work = 100 * (256 + 24)
    (kernel,) = run(program, "meet", 6, in_memory, blocks=3).estimated_kernels
    assert kernel.core_seconds * HZ / 3 == pytest.approx(6 * work, rel=0.03)


def test_vector_cores_wait_for_the_cube(program):
    base = cycles(program, "relay", 1, 1)
    assert cycles(program, "relay", 101, 1) - base == pytest.approx(100 * 4**3, rel=0.01)
    assert cycles(program, "relay", 101, 101) - base == pytest.approx(100 * (4**3 + 64 + 31), rel=0.01)
    (kernel,) = run(program, "relay", 1000, 1).estimated_kernels
    assert kernel.bound == "cube PIPE_M"
    assert kernel.flops == 1000 * 2 * 64**3 + 64 * 64
    assert kernel.buffer_peaks["Acc"] == 64 * 64 * 4


def test_plain_code_is_called_a_guess(program):
    small, large = (run(program, "plain", pieces=n).estimated_kernels[0] for n in (1, 4))
    assert small.bound == "plain C++"
    assert large.seconds == pytest.approx(4 * small.seconds)
    assert cycles(program, "stream", 1, 1, pieces=1, blocks=2) < 1000  # Its loop does not run.


def test_the_estimate_is_the_same_however_the_run_goes(folder, program, tmp_path):
    cases = [
        arguments("stream", 2, 3, pieces=120, blocks=60, calls=3),
        arguments("meet", 4, 0, blocks=5),
        arguments("meet", 4, 1, blocks=5),
        arguments("relay", 7, 9, blocks=30, calls=2),
    ]

    def estimates(loaded, **files):
        found = []
        for case in cases:
            loaded.run(case, **files)
            found.append(loaded.stats.estimated_seconds)
        return found

    expected = estimates(program)
    assert estimates(program) == estimates(program, trace=tmp_path / "trace.json") == expected
    for options in ({"threads": 1}, {"check": True}, {"stop_at_nan": True}):
        other = ts.Device(estimate=True, **options).load(folder, replay=True)
        assert estimates(other) == estimates(other) == expected


def test_it_changes_no_result_and_is_absent_unless_asked_for(folder, program):
    given = arguments("stream", 2, 1, chained=1) | {"x": np.linspace(-1, 1, 16384, dtype=np.float32)}
    plain = ts.Device().load(folder)
    np.testing.assert_array_equal(plain.run(given)["y"], program.run(given)["y"])
    assert plain.stats.estimated_seconds is None and plain.stats.estimated_kernels == []
    assert "estimated_seconds=" in repr(program.stats)


def test_each_chip_has_its_own_and_an_npu_gets_its_cpu_devices(tmp_path):
    folder = make_tile_folder(
        tmp_path, 'g.kernel("k").blocks(64)(g.output<float>("y", {64, 9999}));', k="(ts::Out<float>) {}"
    )
    found = {}
    for name in ("cpu", "cpu-a5", "a5"):
        program = ts.Device(name, estimate=True, emulate=name == "a5").load(folder)
        program()
        found[name] = program.stats.estimated_seconds
    assert found["a5"] == found["cpu-a5"] < 0.7 * found["cpu"]


def test_the_trace_and_the_report_show_it(program, tmp_path):
    trace, report = tmp_path / "trace.json", tmp_path / "report.html"
    program.run(arguments("relay", 500, 3, blocks=25), trace=trace, report=report)
    written = json.loads(trace.read_text())
    assert written["otherData"]["estimate"]["seconds"] == program.stats.estimated_seconds
    events = written["traceEvents"]
    names = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["name"] == "thread_name"}
    lanes = {}
    for event in events:
        if event.get("cat") == "estimate":
            lanes.setdefault(names[event["pid"], event["tid"]], []).append(event)
    assert [e["args"]["block"] for e in lanes["cube 0"]] == [0, 24] and len(lanes["vector 47"]) == 1
    assert [e["name"] for e in lanes["cube 0 PIPE_M"]] == ["TMATMUL"] + ["TMATMUL_ACC"] * 499
    assert lanes["vector 1 PIPE_V"][0]["ts"] > lanes["cube 0 PIPE_FIX"][0]["ts"]
    for slices in lanes.values():
        assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-6 for a, b in pairwise(slices))
    processes = [e["args"]["name"] for e in events if e["name"] == "process_name"]
    assert len(processes) == 3 and all(name.startswith("Estimate for a2a3") for name in processes[1:])

    drawn = """const shown = !byId("estimate-page").hidden && byId("run-page").hidden;
      const circles = document.querySelectorAll("circle").length;
      byId("chip-summary").append(` ${shown} ${byId("pipes").width > 100} ${circles}`);"""
    text = page_text(report, "#estimate", drawn)
    micros = float(re.search(r"would take an estimated ([\d.]+) µs", text)[1])
    assert micros == pytest.approx(program.stats.estimated_seconds * 1e6, rel=0.01)
    assert "Bound by cube PIPE_M." in text and "Acc16 KiB128 KiB12.5%" in text
    assert "24 of the 24 cube cores get work" in text and text.count("100.0%<b>work</b>") == 2
    assert "true true 1" in text


def test_the_command_line_calls_it_an_estimate(folder, tmp_path):
    given = arguments("stream", 2, 3, pieces=32)
    np.savez(tmp_path / "x.npz", x=given.pop("x"))
    done = command("run", folder, tmp_path / "x.npz", *(f"{k}={v}" for k, v in given.items()), "--estimate")
    assert re.search(r"Estimate for the chip: [\d.]+ us\n  stream: [\d.]+ us, bound by PIPE_V", done.stderr)
