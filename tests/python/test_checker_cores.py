"""Races through global memory between the cores of one block, and the flags that end them."""

import contextlib

import pytest
from tile_folders import make_tile_folder

import tilestitch as ts

# What the cube does, what both vector cores do, and what the error says.
CASES = {
    "cube to vector": ("store(); signal(PIPE_FIX);", "await(PIPE_MTE2); load();", None),
    "vector to cube": ("await(PIPE_MTE2); load();", "store(); signal(PIPE_MTE3);", None),
    "there and back": ("store(); signal(PIPE_FIX); await(PIPE_FIX); store();",
                       "await(PIPE_MTE2); load(); signal(PIPE_MTE2);", None),
    "all load": ("load();", "load();", None),
    "all add": ("add();", "add();", None),
    "lanes store equal values": ("", "TEXPANDS(part, 7); all(); TSTORE(rows(0), part);", None),
    "after a barrier": ("store(); SYNCALL<SyncCoreType::Mix>();",
                        "SYNCALL<SyncCoreType::Mix>(); load();", None),
    "after a signal": ("comm::TWAIT(done, 2, comm::WaitCmp::GE); load();",
                       "store(); all(); comm::TNOTIFY(done, 1, comm::NotifyOp::AtomicAdd);", None),
    "after polling": ("while (!comm::TTEST(done, 2, comm::WaitCmp::GE)) {} load();",
                      "store(); all(); comm::TNOTIFY(done, 1, comm::NotifyOp::AtomicAdd);", None),
    "no flag": ("store();", "load();",
                r"part.cpp:\d+: TLOAD on PIPE_MTE2 of vector core 0 races with TSTORE at \S*part.cpp:\d+ "
                "on PIPE_FIX of the cube core: it loads .* that the other stores. Put SIGNAL .* AWAIT"),
    "no flag to the cube": ("load();", "store();",
                            "TSTORE .* vector core 0 races with TLOAD .* the cube core"),
    "flag too early": ("signal(PIPE_FIX); store();", "await(PIPE_MTE2); load();",
                       "TLOAD .* races with TSTORE"),
    "flag on the wrong pipe": ("store(); signal(PIPE_M);", "await(PIPE_MTE2); load();",
                               "TLOAD .* races with TSTORE"),
    "reused too soon": ("store(); signal(PIPE_FIX); store();", "await(PIPE_MTE2); load();",
                        "TLOAD .* races with TSTORE"),
    "freed before it is read": ("store(); signal(PIPE_FIX); await(PIPE_FIX); store();",
                                "await(PIPE_MTE2); signal(PIPE_MTE2); load();", "TSTORE .* races with TLOAD"),
    "a flush is no flag": ("store(); all(); dcci(y.data(), ENTIRE_DATA_CACHE);", "load();",
                           "TLOAD .* races with TSTORE"),
    "lanes share rows": ("", "TSTORE(rows(0), part);",
                         "vector core 1 races .* vector core 0: .* get_subblockid"),
    "lanes share rows and wait": ("await(PIPE_MTE2); signal(PIPE_FIX);",
                                  "signal(PIPE_V); TSTORE(rows(0), part); await(PIPE_V);",
                                  "vector core 1 races"),
}  # fmt: skip

# The cube uses all of y, and each vector core half of it.
KERNEL = """(ts::InOut<float> y, ts::InOut<int32_t> flag, int which) {
using namespace pto;
using Global = GlobalTensor<float, Shape<1, 1, 1, DYNAMIC, 16>, Stride<1, 1, 1, 16, 1>>;
const auto all = [] { pipe_barrier(PIPE_ALL); };
comm::Signal done(flag.data());
#ifdef __DAV_CUBE__
const Global mine(y.data(), {16});
const int lanes[] = {0, 16};
Tile<TileType::Mat, float, 16, 16, BLayout::ColMajor, 16, 16, SLayout::RowMajor, 512> loaded;
TileLeft<float, 16, 16> left;
TileRight<float, 16, 16> right;
TileAcc<float, 16, 16> part;
TASSIGN(loaded, 0), TASSIGN(left, 0), TASSIGN(right, 0), TASSIGN(part, 0);
TEXPANDS(loaded, 1), all(), TMOV(left, loaded), TMOV(right, loaded), all(), TMATMUL(part, left, right), all();
#else
Global place;
const auto rows = [&](int first) -> Global& { return place = Global(y.data() + 16 * first, {8}); };
const Global mine = rows(8 * get_subblockid());
const int lanes[] = {0};
Tile<TileType::Vec, float, 8, 16> part, loaded;
TASSIGN(part, 0), TASSIGN(loaded, 512), TEXPANDS(part, get_subblockid() + 1), all();
#endif
const auto load = [&] { TLOAD(loaded, mine); };
const auto store = [&] { TSTORE(mine, part); };
const auto add = [&] { TSTORE<decltype(part), Global, AtomicType::AtomicAdd>(mine, part); };
#ifdef PTO_NPU_ARCH_A5
const auto signal = [&](pipe_t pipe) { for (const int lane : lanes) set_intra_block(pipe, lane); };
const auto await = [&](pipe_t pipe) { for (const int lane : lanes) wait_intra_block(pipe, lane); };
#else
const auto signal = [](pipe_t pipe) { ffts_cross_core_sync(pipe, 1 + 16 * 2); };
const auto await = [](pipe_t) { wait_flag_dev(0); };
#endif
"""
PROGRAM = 'g.kernel("part")(g.zeros<float>({16, 16}), g.zeros<int32_t>({1}), g.scalar<int>("which"));'
FLAG_CALLS = {
    "cpu": ("ffts_cross_core_sync", "wait_flag_dev"),
    "cpu-a5": ("set_intra_block", "wait_intra_block"),
}


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    cases = "".join(
        f"if (which == {n}) {{\n#ifdef __DAV_CUBE__\n{cube}\n#else\n{vector}\n#endif\n}}\n"
        for n, (cube, vector, _) in enumerate(CASES.values())
    )
    folder = make_tile_folder(tmp_path_factory.mktemp("cores"), PROGRAM, part=KERNEL + cases + "all(); }")
    (folder / "vector").rename(folder / "mixed")
    return {device: ts.Device(device, check=True).load(folder) for device in FLAG_CALLS}


@pytest.mark.parametrize("device", FLAG_CALLS)
@pytest.mark.parametrize("name", CASES)
def test_cores_of_one_block(programs, name, device):
    message = CASES[name][2]
    expected = contextlib.nullcontext()
    if message:
        signal, wait = FLAG_CALLS[device]
        expected = pytest.raises(ts.RunError, match=message.replace("SIGNAL", signal).replace("AWAIT", wait))
    with expected:
        programs[device](which=list(CASES).index(name))
