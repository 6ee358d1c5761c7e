"""The Llama example against float64 NumPy, on tiny models with random weights."""

import itertools
import json
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
from folders import EXAMPLES
from rank_groups import launcher
from safetensors.numpy import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

import tilestitch as ts

EXAMPLE = EXAMPLES / "llama"
sys.path.insert(0, str(EXAMPLE))
import numpy_decoder  # noqa: E402
from architecture import Architecture, longest_context  # noqa: E402
from decoder import Feed, Llama  # noqa: E402
from rope import Rope  # noqa: E402
from weights import EMBEDDING, HEAD, Checkpoint, quantize  # noqa: E402

# The checker's warnings count, and so do those of the check of device code.
pytestmark = [pytest.mark.filterwarnings("error::RuntimeWarning"), pytest.mark.xdist_group("ranks")]

# No size is a multiple of a tile. The MLP takes several steps on the cube, and two chunks on a vector core.
CONTEXT, VOCABULARY = 300, 256
LLAMA = {
    "model_type": "llama",
    "num_hidden_layers": 2,
    "vocab_size": VOCABULARY,
    "hidden_size": 132,
    "intermediate_size": 2100,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "max_position_embeddings": CONTEXT,
    "rms_norm_eps": 1e-5,
    "tie_word_embeddings": True,
}
# More heads than RoPE turns at once.
QWEN2 = LLAMA | {"model_type": "qwen2", "tie_word_embeddings": False, "intermediate_size": 40}
QWEN2 |= {"num_attention_heads": 33, "num_key_value_heads": 1, "head_dim": 18}
# Every feature, the largest heads, and rows of scores that the softmax reads twice.
QWEN3 = QWEN2 | {"model_type": "qwen3", "attention_bias": True, "mlp_bias": True, "head_dim": 128}
QWEN3 |= {"num_attention_heads": 2, "max_position_embeddings": 1100}
QWEN3 |= {"rope_parameters": {"rope_type": "yarn", "factor": 4, "original_max_position_embeddings": 275}}
WIDEST = QWEN3 | {"hidden_size": 8192, "num_hidden_layers": 1}

TEXT = np.random.default_rng(1).integers(VOCABULARY, size=1100).tolist()
# Beside the largest logit, for activations that are rounded to each type, or to two digits of int8.
TOLERANCE = {"bfloat16": 0.02, "float16": 0.003, "float32": 1e-5, "digits": 2e-4}


def random_matrix(random, rows, columns):
    """Every type holds it exactly, and so does int8: each row is a power of two times numbers up to 127."""
    whole = np.rint(32 * random.standard_normal((rows, columns))).clip(-127, 127)
    whole[range(rows), random.integers(columns, size=rows)] = 127
    return whole / 2.0 ** (random.integers(5, 7, size=(rows, 1)) + int(np.log2(columns) / 2))


def random_weights(config, dtype):
    random = np.random.default_rng(0)
    weights = {}
    for name, shape in Architecture.from_config(config).shapes().items():
        if len(shape) == 2:
            weights[name] = random_matrix(random, *shape)
        else:
            weights[name] = random.normal(1 if name.endswith("norm.weight") else 0, 0.25, shape)
    weights[EMBEDDING] /= 16  # Or with a tied head, each token would predict itself.
    if config["tie_word_embeddings"]:
        del weights[HEAD]
    return {name: tensor.astype(dtype) for name, tensor in weights.items()}


def save(folder, config, weights, shards=1):
    (folder / "config.json").write_text(json.dumps(config))
    if shards == 1:
        save_file(weights, folder / "model.safetensors")
        return folder
    files = {name: f"model-{n % shards}.safetensors" for n, name in enumerate(weights)}
    for file in set(files.values()):
        save_file({name: weights[name] for name in weights if files[name] == file}, folder / file)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": files}))
    return folder


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = save(tmp_path_factory.mktemp("tiny llama"), LLAMA, random_weights(LLAMA, ml_dtypes.bfloat16))
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({letter: n for n, letter in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.save(str(folder / "tokenizer.json"))
    return Checkpoint.open(folder)


@pytest.fixture(scope="module")
def model(tiny):
    return Llama(tiny, ts.Device(check=True), sequences=2)


def assert_batches_match(checkpoint, device, batches, int8=False):
    """Each batch gives the new lengths of two sequences, whose pages are scattered."""
    model = Llama(checkpoint, device, int8=int8, sequences=2)
    texts = TEXT, TEXT[::-1]
    shuffled = np.random.default_rng(2).permutation(2 * -(-model.context // 128))
    tables = shuffled.reshape(2, -1).tolist()
    expected = [
        numpy_decoder.logits(checkpoint, text[:n]) for text, n in zip(texts, batches[-1], strict=True)
    ]
    rounding = max(TOLERANCE[checkpoint.dtype.name], TOLERANCE["digits"] if int8 else 0)
    tolerance = rounding * np.abs(expected[0]).max()
    for starts, ends in itertools.pairwise([(0, 0), *batches]):
        growing = [n for n in range(2) if ends[n] > starts[n]]
        logits = model.forward([Feed(texts[n][starts[n] : ends[n]], starts[n], tables[n]) for n in growing])
        np.testing.assert_allclose(
            logits, [expected[n][ends[n] - 1] for n in growing], rtol=0, atol=tolerance
        )


@pytest.mark.parametrize("int8", [False, True], ids=["bf16", "int8"])
@pytest.mark.parametrize(
    "device",
    [
        {"check": True, "threads": 3},
        {"name": "cpu-a5", "check": True},
        {"name": "a2a3", "emulate": True},
        {"name": "a5", "emulate": True},
    ],
    ids=["check", "check-a5", "emulated-a2a3", "emulated-a5"],
)
def test_ragged_batches_on_scattered_pages(tiny, device, int8):
    batches = [(1, 0), (127, 5), (128, 6), (129, 7), (132, 9), (CONTEXT - 1, 10), (CONTEXT, 11)]
    assert_batches_match(tiny, ts.Device(**device), batches, int8)


@pytest.mark.parametrize(
    ("config", "dtype", "int8", "batches"),
    [
        (QWEN2, np.float16, False, [(130, 3), (131, 4)]),
        (QWEN3, np.float32, False, [(1030, 1), (1031, 2), (1100, 3)]),
        (WIDEST, np.float32, True, [(19, 2), (20, 3)]),
    ],
    ids=["qwen2", "qwen3", "widest-int8"],
)
def test_other_models_in_shards(tmp_path, config, dtype, int8, batches):
    checkpoint = Checkpoint.open(save(tmp_path, config, random_weights(config, dtype), shards=3))
    assert_batches_match(checkpoint, ts.Device(check=True), batches, int8)


def test_greedy_batch_replays_and_ends_each_sequence_at_its_context(tiny, model):
    prompts = [TEXT[:250], TEXT[300:580]]
    for _ in range(2):  # The second round needs the first one's pages.
        steps, replayed = [], []
        for step in model.generate(prompts):
            steps.append(step)
            replayed.append(model.program.stats.replayed)
        assert replayed.count(False) <= 3  # The prompts, and the first step with two sequences and with one.
    for number, prompt in enumerate(prompts):
        generated = [step[number] for step in steps if number in step]
        assert len(generated) == CONTEXT - len(prompt) + 1
        assert len(set(generated)) > 5
        logits = numpy_decoder.logits(tiny, prompt + generated[:-1])[len(prompt) - 1 :]
        shortfalls = logits.max(axis=1) - logits[range(len(generated)), generated]
        assert shortfalls.max() <= TOLERANCE["bfloat16"] * np.abs(logits).max()


def test_a_stop_token_ends_only_its_own_sequence(model):
    prompts = [TEXT[:9], TEXT[20:23]]
    first = next(model.generate(prompts))
    steps = list(itertools.islice(model.generate(prompts, stops={first[0]}), 2))
    assert [list(step) for step in steps] == [[0, 1], [1]]


def test_a_full_cache_is_reported_and_its_pages_come_back(model):
    with pytest.raises(MemoryError, match="the cache is full"):
        next(model.generate([TEXT[:200]] * 4))
    assert len(next(model.generate([TEXT[:2]] * 6))) == 6


@pytest.mark.parametrize(
    ("feeds", "message"),
    [
        ([], "no sequence"),
        ([Feed([], 0, [0])], "sequence 0 has 0 tokens"),
        ([Feed([1], -1, [0])], "from position -1"),
        ([Feed([1, 2], CONTEXT - 1, [0, 1, 2])], "fit the context of 300"),
        ([Feed([1], 128, [0])], "has 1 pages; give from 2 to 3"),
        ([Feed([1], 0, [0, 1, 2, 3])], "has 4 pages"),
        ([Feed([1], 0, [6])], "the page 6; give whole numbers from 0 to 5"),
        ([Feed([1], 0, [0]), Feed([1], 0, [0])], "sequence 1 has page 0, as sequence 0 has"),
        ([Feed([1], 0, [0]), Feed([VOCABULARY], 0, [1])], "sequence 1 has the token 256"),
        ([Feed([-1], 0, [0])], "the token -1"),
        ([Feed([1.5], 0, [0])], "the token 1.5"),
    ],
)
def test_bad_feeds_are_refused(model, feeds, message):
    with pytest.raises(ValueError, match=message):
        model.forward(feeds)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"counts": [1]}, "add up to the number of tokens"),
        ({"counts": [3]}, "add up to the number of tokens"),
        ({"positions": [0, 384]}, "a page for each"),
        ({"slots": [0]}, "slots must have the shape 2"),
        ({"pages": [0, 1, 2]}, "a row of at most 511 pages"),
        ({"pages": [[0]]}, "turns must have the shape 128 x 22"),
    ],
)
def test_the_program_refuses_a_batch_whose_parts_disagree(model, changes, message):
    lists = {"tokens": [1, 2], "positions": [0, 1], "slots": [0, 1], "counts": [2], "pages": [[0, 1, 2]]}
    batch = {name: np.array(numbers, np.int32) for name, numbers in (lists | changes).items()}
    with pytest.raises(ts.ArgumentError, match=message):
        model.program.run(model.resident | batch)


@pytest.mark.parametrize(
    ("prompts", "message"),
    [([], "no prompt"), ([[1], []], "prompt 1 has 0 tokens"), ([TEXT], "1100 tokens; give from 1 to 300")],
)
def test_bad_prompts_are_refused(model, prompts, message):
    with pytest.raises(ValueError, match=message):
        next(model.generate(prompts))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"context": CONTEXT + 1}, "give from 1 to 300"), ({"sequences": 0}, "give at least 1")],
)
def test_bad_cache_sizes_are_refused(tiny, options, message):
    with pytest.raises(ValueError, match=message):
        Llama(tiny, ts.Device(), **options)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "gemma"}, "model_type is gemma"),
        ({"hidden_act": "gelu"}, "only silu"),
        ({"quantization_config": {"bits": 4}}, "quantized already"),
        ({"hidden_size": 16384}, "hidden_size is 16384"),
        ({"head_dim": 256}, "head_dim is 256"),
        ({"head_dim": 21}, "even number"),
        ({"num_key_value_heads": 4}, "its 4 key-value heads"),
        ({"vocab_size": None}, "vocab_size is None"),
        ({"partial_rotary_factor": 0.5}, "partial"),
        ({"rope_scaling": {"type": "longrope"}}, "scaling is longrope"),
        ({"rope_scaling": {"rope_type": "llama3", "factor": 8}}, "lacks 'original_max"),
        ({"tie_word_embeddings": False}, "lacks lm_head.weight"),
        ({"intermediate_size": 64}, r"has the shape \(2100, 132\), but config.json calls for \(64, 132\)"),
        ({"num_hidden_layers": 1}, "it has model.layers.1."),
    ],
)
def test_other_checkpoints_are_refused(tiny, tmp_path, changes, message):
    (tmp_path / "config.json").write_text(json.dumps(LLAMA | changes))
    (tmp_path / "model.safetensors").symlink_to(tiny.folder / "model.safetensors")
    with pytest.raises(ValueError, match=f"cannot load {tmp_path}: .*{message}"):
        Checkpoint.open(tmp_path)


def test_missing_and_damaged_files_are_named(tmp_path):
    with pytest.raises(ValueError, match="is not a folder"):
        Checkpoint.open(tmp_path / "missing")
    save(tmp_path, LLAMA, random_weights(LLAMA, np.int8), shards=2)
    with pytest.raises(ValueError, match="holds I8"):
        Checkpoint.open(tmp_path)
    (tmp_path / "model-1.safetensors").write_bytes(b"cut short")
    with pytest.raises(ValueError, match=r"model-1\.safetensors is damaged"):
        Checkpoint.open(tmp_path)
    (tmp_path / "model-1.safetensors").unlink()
    with pytest.raises(ValueError, match=r"has no model-1\.safetensors"):
        Checkpoint.open(tmp_path)


def test_int8_weights_are_the_nearest_at_their_rows_scale():
    whole, scales = quantize(np.array([[1.0, -254.0, 3.2, 4.8], [0, 0, 0, 0], [0.127, 0.0104, -0.0106, 0]]))
    assert whole.tolist() == [[0, -127, 2, 2], [0, 0, 0, 0], [127, 10, -11, 0]]
    np.testing.assert_allclose(scales, [2, 0, 0.001], atol=1e-9)


def test_a_sliding_window_limits_the_context():
    assert longest_context(LLAMA | {"model_type": "mistral", "sliding_window": 100}) == 100
    assert longest_context(QWEN2 | {"sliding_window": 100, "use_sliding_window": True}) == 100
    assert longest_context(QWEN2 | {"sliding_window": 100, "use_sliding_window": False}) == CONTEXT


# The pairs' wavelengths are 2 pi times 1, 10, 100 and 1000 tokens, so they make 318, 32, 3.2 and 0.32 cycles.
TRAINED = {"factor": 4, "original_max_position_embeddings": 2000}
LLAMA3 = TRAINED | {"rope_type": "llama3", "low_freq_factor": 1, "high_freq_factor": 4}


@pytest.mark.parametrize(
    ("scaling", "speeds", "gain"),
    [
        ({"rope_type": "default"}, [1, 1, 1, 1], 1),
        ({"type": "dynamic", "factor": 4}, [1, 1, 1, 1], 1),
        ({"type": "linear", "factor": 4}, [0.25, 0.25, 0.25, 0.25], 1),
        (LLAMA3, [1, 1, 0.25 + 0.75 * (10 / np.pi - 1) / 3, 0.25], 1),
        (TRAINED | {"type": "yarn"}, [1, 0.75, 0.5, 0.25], 1 + np.log(4) / 10),
    ],
)
def test_rope_scalings_in_both_spellings(scaling, speeds, gain):
    old = {"rope_theta": 1e4, "rope_scaling": scaling}
    new = {"rope_parameters": scaling | {"rope_theta": 1e4}}
    for config in (old, new):
        rope = Rope.from_config(config, head_size=8)
        np.testing.assert_allclose(rope.frequencies * [1, 10, 100, 1000], speeds)
        assert rope.gain == pytest.approx(gain)
    assert Rope.from_config({"rope_parameters": {"rope_theta": 16}}, head_size=4).frequencies[1] == 0.25


ON_RANKS = f"""
    sys.path.append({str(EXAMPLE)!r})
    from decoder import Feed, Llama
    from weights import Checkpoint
    folder, name, int8, batches = given
    device = ts.Device(name, emulate=name != "cpu", check=name == "cpu", group=group)
    model = Llama(Checkpoint.open(folder), device, int8=int8, sequences=2)
    logits = [model.forward([Feed(*feed) for feed in feeds]) for feeds in batches]
    result = logits, model.program.stats.replayed"""
BATCHES = [
    [(TEXT[:20], 0, [0]), (TEXT[:3], 0, [1])],
    *([([7], 20 + n, [0]), ([9], 3 + n, [1])] for n in range(2)),
]


@pytest.mark.parametrize(
    ("group", "name", "int8"), [("trio", "cpu", False), ("mixed_hosts", "cpu", True), ("trio", "a2a3", False)]
)
def test_three_ranks_give_the_bits_of_one(request, tmp_path, group, name, int8):
    """No share is even. The sizes that kernels depend on are those of `tiny`, so that they are compiled."""
    config = LLAMA | {"num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 22}
    config |= {"attention_bias": True, "mlp_bias": True}
    folder = save(tmp_path, config, random_weights(config, ml_dtypes.bfloat16))
    device = ts.Device(name, emulate=name != "cpu", check=name == "cpu")
    model = Llama(Checkpoint.open(folder), device, int8=int8, sequences=2)
    expected = [model.forward([Feed(*feed) for feed in feeds]) for feeds in BATCHES]
    for logits, replayed in request.getfixturevalue(group).each(
        ON_RANKS, [(folder, name, int8, BATCHES)] * 3
    ):
        np.testing.assert_array_equal(logits, expected)
        assert replayed


@pytest.mark.parametrize("engine", [None, "mpi", "torch"])
def test_run_script_prints_each_text_and_its_speed(tiny, model, tmp_path, engine):
    texts = ["Café", "au lait"]
    start = (
        [*launcher(engine, 2), EXAMPLE / "run.py", "--group", engine]
        if engine
        else [sys.executable, EXAMPLE / "run.py"]
    )
    command = [*start, *texts, "--model", tiny.folder, "--tokens", "20"]
    run = subprocess.run(
        [*command, "--check", "--trace", tmp_path / "trace.json"], capture_output=True, check=True
    )
    tokenizer = tiny.tokenizer()
    steps = list(itertools.islice(model.generate([tokenizer.encode(text).ids for text in texts]), 20))
    # Random bytes may end in part of a character, which the stream holds back.
    ends = [tokenizer.decode([step[n] for step in steps]).rstrip("\N{REPLACEMENT CHARACTER}") for n in (0, 1)]
    assert run.stdout.decode() == f"{texts[0]}{ends[0]}\n\n{texts[1]}{ends[1]}\n"
    assert b"Decode: 38 tokens" in run.stderr
    assert "swiglu" in (tmp_path / "trace.json").read_text()
