"""The GPT-2 example against float64 NumPy: a tiny model with random weights, and one real block."""

import itertools
import json
import runpy
import subprocess
import sys

import numpy as np
import pytest
from folders import EXAMPLES
from safetensors.numpy import save_file
from tokenizers.pre_tokenizers import ByteLevel

import tilestitch as ts

sys.path.insert(0, str(EXAMPLES / "gpt2"))
import reference
from checkpoint import Checkpoint
from gpt2 import Gpt2

# None is a multiple of a tile, and each product takes more than one step and more than one panel.
WIDTH, INNER, HEADS, LAYERS, CONTEXT, VOCABULARY = 136, 200, 4, 2, 300, 256
CONFIG = {"model_type": "gpt2", "n_head": HEADS, "n_layer": LAYERS, "layer_norm_epsilon": 1e-3}
TEXT = np.random.default_rng(1).integers(VOCABULARY, size=CONTEXT).tolist()


def random_weights():
    random = np.random.default_rng(0)
    weights = {
        "wte.weight": random.normal(size=(VOCABULARY, WIDTH)) / 4,
        "wpe.weight": random.normal(size=(CONTEXT, WIDTH)),
    }
    shapes = {"ln_f": (WIDTH,)}
    for n in range(LAYERS):
        shapes |= {f"h.{n}.ln_1": (WIDTH,), f"h.{n}.ln_2": (WIDTH,)}
        shapes |= {f"h.{n}.attn.c_attn": (WIDTH, 3 * WIDTH), f"h.{n}.attn.c_proj": (WIDTH, WIDTH)}
        shapes |= {f"h.{n}.mlp.c_fc": (WIDTH, INNER), f"h.{n}.mlp.c_proj": (INNER, WIDTH)}
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = random.normal(size=shape) / (8 if len(shape) == 2 else 1)
        weights[f"{name}.bias"] = random.normal(size=shape[-1]) / 8
    return {f"transformer.{name}": tensor.astype(np.float32) for name, tensor in weights.items()}


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny gpt2")
    save_file(random_weights(), folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(CONFIG))
    (folder / "vocab.json").write_text(json.dumps({c: i for i, c in enumerate(sorted(ByteLevel.alphabet()))}))
    (folder / "merges.txt").write_text("#version: 0.2\n")
    return Checkpoint.open(folder)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-5 * np.abs(expected).max())


def assert_greedy(checkpoint, prompt, generated):
    _, logits = reference.forward(checkpoint, prompt + generated[:-1], LAYERS)
    assert generated == logits[len(prompt) - 1 :].argmax(axis=-1).tolist()


@pytest.mark.parametrize(
    "device",
    [
        {"threads": 3},
        {"check": True},
        {"name": "cpu-a5", "check": True},
        {"name": "a2a3", "emulate": True},
        {"name": "a5", "emulate": True},
    ],
    ids=["threads", "check", "check-a5", "emulated-a2a3", "emulated-a5"],
)
def test_text_fed_in_pieces_to_scattered_pages(tiny, device):
    model = Gpt2(tiny, ts.Device(**device), sequences=2)
    hidden, logits = reference.forward(tiny, TEXT, LAYERS)
    for start, end in itertools.pairwise([0, 1, 127, 128, 129, 290, CONTEXT]):
        result = model.forward(TEXT[start:end], start, pages=[4, 0, 2])
        assert_close(result["hidden"], hidden[start:end])
        assert_close(result["logits"], logits[end - 1])


def test_two_generators_share_the_cache_and_stop_when_the_context_is_full(tiny):
    model = Gpt2(tiny, ts.Device(), sequences=2)
    prompts = TEXT[:250], TEXT[50:]
    for _ in range(2):  # The second round needs the first one's pages.
        steps = list(zip(*map(model.generate, prompts), strict=True))
        assert len(steps) == CONTEXT - 250 + 1
        for prompt, generated in zip(prompts, zip(*steps, strict=True), strict=True):
            assert len(set(generated)) > 5
            assert_greedy(tiny, prompt, list(generated))


@pytest.mark.parametrize(
    ("tokens", "start", "pages", "message"),
    [
        ([], 0, [0], "one or more"),
        ([1, 2], CONTEXT - 1, [0, 1, 2], "fits the context"),
        ([1], 128, [0], "a page for every token"),
        ([1], 0, [3], "a page that the cache does not have"),
        ([VOCABULARY], 0, [0], "not in the vocabulary"),
    ],
)
def test_bad_arguments_are_refused(tiny, tokens, start, pages, message):
    with pytest.raises(ts.ArgumentError, match=message):
        Gpt2(tiny, ts.Device()).forward(tokens, start, pages)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"model_type": "bert"}, "not GPT-2"),
        (CONFIG | {"activation_function": "relu"}, "relu"),
        (CONFIG, "no model.safetensors"),
    ],
)
def test_other_checkpoints_are_refused(tmp_path, config, message):
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(ValueError, match=message):
        Checkpoint.open(tmp_path)


def test_a_mistyped_folder_is_not_looked_up_on_the_hub(tmp_path):
    with pytest.raises(ValueError, match="is not a folder"):
        Checkpoint.open(tmp_path / "missing")


def test_run_script_streams_text_and_reports_its_speed(tiny, tmp_path):
    command = [sys.executable, EXAMPLES / "gpt2" / "run.py", "Café", "--model", tiny.folder, "--tokens", "20"]
    run = subprocess.run(
        [*command, "--trace", tmp_path / "trace.json"], capture_output=True, encoding="utf-8", check=True
    )
    tokenizer = tiny.tokenizer()
    generated = list(itertools.islice(Gpt2(tiny, ts.Device()).generate(tokenizer.encode("Café").ids), 20))
    # Random bytes may end in part of a character, which the stream holds back.
    assert run.stdout == "Café" + tokenizer.decode(generated).rstrip("\N{REPLACEMENT CHARACTER}") + "\n"
    assert "Decode: 19 tokens" in run.stderr
    assert "layer_norm" in (tmp_path / "trace.json").read_text()


def test_first_block_of_distilgpt2_on_a_real_sentence():
    script = runpy.run_path(str(EXAMPLES / "gpt2_block" / "run.py"))
    hidden, expected = script["hidden"], script["expected"]
    assert hidden.shape == (len(script["tokens"]), 768)
    assert np.abs(hidden - expected).max() <= 1e-4 * np.abs(expected).max()
