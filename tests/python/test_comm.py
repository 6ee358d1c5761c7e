"""pto::comm through the compilers and the emulator. tests/cpp/tiles/ranks_test.cpp has the cases."""

import numpy as np
import pytest
from folders import make_folder
from hosted import open_device

import tilestitch as ts

HEADERS = """\
#if defined(__CPU_SIM) || defined(__CCE__)
#include "pto/comm/async_common/async_types.hpp"
#include "pto/comm/comm_types.hpp"
#include "pto/comm/pto_comm_inst.hpp"
#endif
"""

# Rows 0 and 1 of y are the group.
EXCHANGE = """(ts::InOut<float> y) {
using namespace pto;
using Row = GlobalTensor<float, Shape<1, 1, 1, 1, 16>, Stride<16, 16, 16, 16, 1>>;
const auto row = [&](int index) { return Row(y.data() + 16 * index); };
Row members[] = {row(0), row(1)}, sum = row(2), copy = row(3), back = row(4), ends[] = {row(7), row(8)};
Row copies[] = {row(9), row(10)};
GlobalTensor<float, Shape<1, 1, 1, 2, 16>, Stride<32, 32, 32, 16, 1>> both(y.data() + 16 * 5);
comm::ParallelGroup<Row> group(members, 2, 0), others(ends, 2, 0), listeners(copies, 2, 0);
Tile<TileType::Vec, float, 1, 8> total, ping, pong;
TASSIGN(total, 0), TASSIGN(ping, 32), TASSIGN(pong, 64);
comm::TREDUCE(group, sum, total, ping, pong, comm::ReduceOp::Sum);
comm::TGATHER(group, both, ping, pong);
comm::TSCATTER(others, both, ping);
comm::TBROADCAST(listeners, sum, ping);

comm::AsyncSession session;
__gm__ uint8_t* const workspace = reinterpret_cast<__gm__ uint8_t*>(y.data());
comm::BuildAsyncSession(ping, workspace, session);
comm::TPUT_ASYNC(copy, sum, session).Wait(session);
#ifdef PTO_NPU_ARCH_A5
comm::BuildAsyncSession<comm::DmaEngine::URMA>(workspace, session);
comm::TGET_ASYNC<comm::DmaEngine::URMA>(back, copy, session, 1).Wait(session);
#else
comm::TGET_ASYNC(back, copy, session).Wait(session);
#endif
comm::Signal2D<1, 2> signals(reinterpret_cast<__gm__ int32_t*>(y.data()));
comm::TWAIT(signals, 0, comm::WaitCmp::GE);
}"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = make_folder(
        tmp_path_factory.mktemp("comm"), 'g.kernel("exchange")(g.inout<float>("y"));', exchange=EXCHANGE
    )
    (made / "common.h").write_text(HEADERS)
    return made


def expect_exchange(program):
    y = np.arange(11 * 16, dtype=np.float32).reshape(11, 16)
    a, b = y[:2].copy()
    program(y=y)
    assert np.array_equal(y, [a, b, a + b, a + b, a + b, a, b, a, b, a + b, a + b])


@pytest.mark.filterwarnings("error")  # Among them, those of the check of device code.
@pytest.mark.parametrize("chip", ["a2a3", "a5"])
def test_the_instructions_run_on_the_emulator(folder, chip, capsys):
    expect_exchange(open_device(chip).load(folder, verbose=True))
    said = capsys.readouterr().err
    assert "--cuda-device-only" in said and "not checked" not in said


def test_the_estimate_counts_their_bytes(folder):
    program = ts.Device(estimate=True).load(folder)
    expect_exchange(program)
    (kernel,) = program.stats.estimated_kernels
    assert (kernel.bytes_loaded, kernel.bytes_stored) == (9 * 64, 9 * 64)
