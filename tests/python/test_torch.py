"""Programs as PyTorch operators, and PyTorch's tensors in plain calls."""

import runpy

import hosted
import numpy as np
import pytest
import torch
from folders import ROOT, make_folder, python
from hosted import BOTH, DEVICES, FRESH, IN_PLACE, TWO_OUTPUTS, open_device
from torch._dynamo.testing import CompileCounterWithBackend
from transformers import LlamaConfig, LlamaForCausalLM

import tilestitch as ts
import tilestitch.torch

TYPES = {
    torch.float32: "float",
    torch.float16: "half",
    torch.bfloat16: "bfloat16_t",
    torch.bool: "bool",
    **{
        getattr(torch, f"{sign}int{bits}"): f"{sign}int{bits}_t"
        for sign in ("", "u")
        for bits in (8, 16, 32, 64)
    },
    torch.float8_e4m3fn: "float8_e4m3_t",
    torch.float8_e5m2: "float8_e5m2_t",
    torch.float8_e8m0fnu: "float8_e8m0_t",
    torch.float4_e2m1fn_x2: "float4_e2m1x2_t",
}
PRODUCT = """(ts::In<float> a, ts::In<float> b, ts::Out<float> y, float scale) {
  for (int64_t i = 0; i < y.size(); ++i) y.data()[i] = scale * a.data()[i] * b.data()[i];
}"""


@pytest.fixture(scope="module", params=DEVICES)
def op(request):
    return ts.torch.operator(open_device(request.param).load(hosted.folder()))


@pytest.fixture(autouse=True)
def _fresh_torch(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "inductor"))
    torch.compiler.reset()
    torch.manual_seed(0)


def load(folder, source, **kernels):
    return ts.Device().load(make_folder(folder, source, **kernels))


def test_every_type_goes_in_and_out_with_no_copy(tmp_path):
    """The program itself notes where the tensors are."""
    source = 'auto places = g.inout<int64_t>("places");\nauto note = g.kernel("note");\n'
    for index, name in enumerate(TYPES.values()):
        for offset, tensor in enumerate(
            (f'g.input<{name}>("x{index}")', f'g.output<{name}>("y{index}", {{2, 3}})')
        ):
            source += f"note(places[{index}][{offset}], {tensor}._view().region.address);\n"
    source += 'g.output<ts::int4x2_t>("packed", {3});'
    op = ts.torch.operator(
        load(tmp_path, source, note="(ts::Out<int64_t> y, int64_t value) { *y.data() = value; }")
    )
    inputs = {f"x{index}": torch.empty(4, dtype=dtype) for index, dtype in enumerate(TYPES)}
    results = op(places=torch.zeros(len(TYPES), 2, dtype=torch.int64), **inputs)
    for index, dtype in enumerate(TYPES):
        y = results[f"y{index}"]
        assert (y.dtype, y.shape) == (dtype, (2, 3))
        assert results["places"][index].tolist() == [inputs[f"x{index}"].data_ptr(), y.data_ptr()]
    assert results["packed"].dtype == torch.uint8


def test_it_is_called_as_the_program_is(op):
    x, state, y = torch.arange(6.0).view(2, 3).T, torch.ones(3, 2), torch.ones(3, 2)
    results = op(mode=BOTH, x=x, state=state)
    assert list(results) == ["state", "y"] and results["state"] is state
    assert torch.equal(results["y"], 2 * x) and torch.equal(state, 2 * x + 1)
    assert op(mode=FRESH, x=x, y=y)["y"] is y and torch.equal(y, 2 * x)
    for arguments, message in [
        ({"x": x.double()}, "must hold float32"),
        ({"x": x.numpy()}, "takes torch tensors and numbers"),
        ({"x": x, "w0": x}, "'w0'"),
        ({}, "missing argument 'x'"),
    ]:
        with pytest.raises(ts.ArgumentError, match=message):
            op(mode=FRESH, **arguments)


@pytest.mark.parametrize("mode", [TWO_OUTPUTS, IN_PLACE, BOTH])
def test_opcheck(op, mode):
    state = {} if mode == TWO_OUTPUTS else {"state": torch.randn(3, 5)}
    verdicts = torch.library.opcheck(*op.bind(mode=mode, x=torch.randn(3, 5), **state))
    assert set(verdicts.values()) == {"SUCCESS"} and len(verdicts) == 4


def test_one_graph_serves_every_shape(op):
    def step(x, state):
        results = op(mode=BOTH, x=x + 1, state=state[1:])
        return results["y"].flatten() + results["state"].sum()

    counter = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(step, fullgraph=True, dynamic=True, backend=counter)
    for rows, columns in ((3, 7), (5, 2), (40, 9)):
        x, state = torch.randn(rows, columns), torch.randn(rows + 1, columns)
        expected = state.clone()
        torch.testing.assert_close(compiled(x, state), step(x, expected))
        assert torch.equal(state, expected)
    assert counter.frame_count == 1


def test_inductor_keeps_it():
    op = ts.torch.operator(ts.Device().load(hosted.folder()))
    compiled = torch.compile(
        lambda x, state: op(mode=BOTH, x=x, state=state)["y"], fullgraph=True, dynamic=True
    )
    for size in (3, 8):
        x, state = torch.randn(size), torch.zeros(size)
        assert torch.equal(compiled(x, state), 2 * x) and torch.equal(state, 2 * x)


SHAPES = """\
const int64_t n = g.input<float>("x").shape(0), m = g.scalar<int>("m"), form = g.scalar<int>("form");
g.require(n % 4 == 0, "n must be a multiple of 4");
if (form == 0) g.output<float>("y", {n * m, (n + 127) / 128, 2 * m + 1, std::min<int64_t>(m, 10), 3});
if (form == 1) g.output<float>("y", {n % 7 + 1});
if (form == 2) g.output<float>("y", {n == 52 ? 1 : n});
if (form == 3) g.output<float>("y", {int64_t(g.read(g.input<float>("x")[0]))});"""


def test_shapes_are_found_fixed_or_given_but_never_silently_wrong(tmp_path):
    program = load(tmp_path, SHAPES)

    def shapes(form, sizes, **options):
        op, counter = ts.torch.operator(program, **options), CompileCounterWithBackend("aot_eager")
        torch.compiler.reset()

        @torch.compile(fullgraph=True, backend=counter)
        def zeros(x, m):
            return torch.zeros(op(x=x, m=m.shape[0], form=form)["y"].shape)

        found = []
        for n, m in sizes:
            x, m = torch.full((n,), n / 2), torch.empty(m)
            for tensor in (x, m):
                torch._dynamo.maybe_mark_dynamic(tensor, 0)
            found.append(tuple(zeros(x, m).shape))
        return found, counter.frame_count

    assert shapes(0, [(132, 5), (260, 11)]) == ([(660, 2, 11, 5, 3), (2860, 3, 23, 10, 3)], 1)
    assert shapes(1, [(8, 3), (12, 3)]) == ([(2,), (6,)], 2)
    with pytest.raises(ts.RunError, match=r"'y' is torch.float32 \[1\], but PyTorch was told to expect"):
        shapes(2, [(8, 3), (52, 3)])
    assert shapes(1, [(8, 3), (12, 3)], outputs=lambda x, **_: {"y": ([len(x) % 7 + 1], x.dtype)})[0] == [
        (2,),
        (6,),
    ]
    assert shapes(3, [(8, 3), (12, 3)], outputs=lambda x, **_: {"y": ([None], x.dtype)}) == ([(4,), (6,)], 1)
    assert ts.torch.operator(program)(x=torch.full((4,), 9.0), m=1, form=3)["y"].shape == (9,)


def test_a_backward_program_gives_the_gradients(tmp_path):
    start = 'auto a = g.input<float>("a"), b = g.input<float>("b");\n'
    start += 'const float scale = g.scalar<float>("scale");\n'
    start += 'auto product = g.kernel("product");\n'
    forward = start + 'product(a, b, g.output<float>("y", {a.size()}), scale);'
    backward = start + 'product(g.input<float>("grad_y"), b, g.output<float>("grad_a", {a.size()}), scale);'
    op = ts.torch.operator(load(tmp_path / "forward", forward, product=PRODUCT))
    a, b = torch.randn(5, requires_grad=True), torch.randn(5)

    def loss(a, b):
        return op(a=a, b=b, scale=3.0)["y"].relu_().sum()

    with pytest.raises(ts.RunError, match="has no gradient"):
        loss(a, b).backward()
    op.register_backward(load(tmp_path / "backward", backward, product=PRODUCT))
    for function in (loss, torch.compile(loss, fullgraph=True, dynamic=True, backend="aot_eager")):
        torch.testing.assert_close(*torch.autograd.grad(function(a, b), a), 3 * b * (a * b > 0))
    torch.library.opcheck(*op.bind(a=a, b=b, scale=0.5))
    with pytest.raises(ts.RunError, match="gives no 'grad_b'"):
        loss(a, b.requires_grad_()).backward()


SCALE = """\
auto x = g.input<float>("x");
g.require(x.size() % 2 == 0, "x must have pairs");
g.kernel("product")(x, x, g.output<float>("y", {x.size()}), g.scalar<float>("scale"));"""


def test_numbers_and_sizes_may_change_with_each_call(tmp_path):
    op = ts.torch.operator(load(tmp_path, SCALE, product=PRODUCT))
    counter = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(
        lambda x, scale: op(x=x[x > 0], scale=scale)["y"], fullgraph=True, backend=counter
    )
    for turn in range(12):
        x = torch.tensor([2.0, 2, turn % 2, turn % 2])
        assert compiled(x, turn + 0.5).tolist() == (x[x > 0] ** 2 * (turn + 0.5)).tolist()
    assert counter.frame_count <= 2 and op(x=torch.ones(2), scale=np.float32(3))["y"].sum() == 6
    with pytest.warns(ts.Warning, match="x must have pairs"), pytest.raises(torch._dynamo.exc.Unsupported):
        torch.compile(lambda: op(x=torch.ones(3), scale=1), fullgraph=True, backend="eager")()


def test_a_float_may_decide_a_shape(tmp_path):
    op = ts.torch.operator(load(tmp_path, 'g.output<float>("y", {int64_t(4 * g.scalar<float>("share"))});'))
    compiled = torch.compile(lambda x, share: op(share=share)["y"] + x, fullgraph=True, backend="aot_eager")
    assert [len(compiled(torch.ones(1), share)) for share in (0.5, 0.75, 2.0)] == [2, 3, 8]


def test_an_operators_name_depends_on_its_kernels(tmp_path):
    def name_with(kernel):
        op = ts.torch.operator(load(tmp_path, SCALE, product=kernel))
        return repr(op.bind(x=torch.ones(2), scale=1)[0]).rpartition("_")[0]

    assert name_with(PRODUCT) == name_with(PRODUCT) != name_with(PRODUCT.replace("scale *", "scale +"))


def test_autograd_learns_of_every_write_or_the_write_is_refused():
    program = ts.Device().load(hosted.folder())
    op, x = ts.torch.operator(program), torch.ones(1)
    writes = [
        lambda a: program(mode=IN_PLACE, x=x, state=a),
        lambda a: program(mode=FRESH, x=x, y=a),
        lambda a: program.start({"mode": IN_PLACE, "x": x, "state": a}).wait(),
        lambda a: op(mode=IN_PLACE, x=x, state=a),
    ]
    for write in writes:
        a = torch.tensor([3.0], requires_grad=True) * 1
        loss = (a * a).sum()
        program(mode=FRESH, x=a)
        with pytest.raises(ts.ArgumentError, match="autograd"):
            write(a)
        loss.backward(retain_graph=True)
        write(a.detach())
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()
    parameter = torch.nn.Parameter(torch.ones(1))
    program(mode=IN_PLACE, x=x, state=parameter)
    with torch.inference_mode():
        assert op(mode=IN_PLACE, x=parameter, state=torch.ones(1))["state"] == 7
    with torch.autograd.forward_ad.dual_level():
        dual = torch.autograd.forward_ad.make_dual(torch.ones(1), torch.ones(1))
        with pytest.raises(ts.ArgumentError, match="autograd"):
            program(mode=IN_PLACE, x=x, state=dual)
        with pytest.raises(ts.ArgumentError, match="forward"):
            op(mode=FRESH, x=dual)


def test_lazy_tensors_are_right_or_refused():
    program = ts.Device().load(hosted.folder())
    op = ts.torch.operator(program)
    negated = torch.tensor([1 + 2j]).conj().imag
    assert op(mode=FRESH, x=negated)["y"] == -4
    with pytest.raises(ts.ArgumentError, match="negates its memory"):
        op(mode=IN_PLACE, x=torch.ones(1), state=negated)
    with torch._subclasses.FakeTensorMode():
        fake = torch.ones(1)
    for x in (
        negated,
        fake,
        torch.ones(1, device="meta"),
        torch.ones(1).to_sparse(),
        torch._efficientzerotensor(1),
    ):
        with pytest.raises(ts.ArgumentError, match="argument 'x'"):
            program(mode=FRESH, x=x)
    original = torch.ones(1)
    program(mode=IN_PLACE, x=torch.ones(1), state=original._lazy_clone())
    assert original == 1


def test_device_tensors_are_shared_with_pytorch():
    device = ts.Device()
    theirs = torch.ones(2, 3, dtype=torch.bfloat16)
    ours = device.from_dlpack(theirs)
    ours[0, 1] = 4
    again = torch.from_dlpack(ours[:, 1:])
    assert again.tolist() == [[4, 1], [1, 1]] and again.data_ptr() == theirs[:, 1:].data_ptr()


@pytest.mark.parametrize("name", ["cpu", "a5"])
def test_a_model_gives_the_same_tokens_with_a_layer_swapped(name):
    sizes = {"hidden_size": 48, "intermediate_size": 100, "num_attention_heads": 4, "vocab_size": 64}
    model = LlamaForCausalLM(
        LlamaConfig(num_hidden_layers=2, initializer_range=0.3, eos_token_id=None, **sizes)
    )
    request = {"inputs": torch.arange(3, 23)[None], "max_new_tokens": 8, "do_sample": False}
    before = model.generate(**request)
    runpy.run_path(ROOT / "examples/torch_layer/run.py")["swap"](
        model, 1, open_device(name, check=name == "cpu")
    )
    assert torch.equal(model.generate(**request), before) and len(set(before[0, 20:].tolist())) > 3
    assert model.model.layers[1].mlp.program.stats.tasks == 4


def test_pytorch_stays_optional():
    script = """
import sys, numpy as np, tilestitch as ts
sys.modules["torch"] = None
print(ts.Device().load(sys.argv[1])(mode=0, x=np.ones(1, np.float32), y=np.ones(1, np.float32))["y"])
import tilestitch.torch
"""
    result = python(script, hosted.folder())
    assert result.stdout == "[2.]\n" and "pip install 'tilestitch[torch]'" in result.stderr
