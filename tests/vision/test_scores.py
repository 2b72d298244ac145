"""Whether a classifier or a mask gives logits or probabilities is settled from its graph."""

import numpy as np
import pytest

from tests.vision.frames import take_frame
from tests.vision.heads import logit, save_head

LOGITS = np.array([0.5, 4.0, 2.0, -3.0])
SOFTMAX = np.exp(LOGITS) / np.exp(LOGITS).sum()
BYTES = {
    "step": 1 / 256,
    "zero": np.uint8(0),
    "lowest": np.int8(-128),
    "last": [1],
    "k": 100.0,
    "two": [2],
    "half": 0.5,
    "same": np.eye(4),
}


def scores_of(here, photo):
    """By class."""
    lines = here.succeed("run", "m.pipit", photo).splitlines()[:-1]
    found = {int(line.split()[-1]): float(line.split("%")[0]) / 100 for line in lines}
    return [found[index] for index in sorted(found)]


@pytest.mark.parametrize("flags", [["--decoder", "classes"], ["--std", 255]], ids=["named", "none"])
@pytest.mark.parametrize(
    ("nodes", "output", "expected"),
    [
        ("y = Identity(z)", "float", SOFTMAX),
        ("y = LogSoftmax(z)", "float", SOFTMAX),
        ("y = Softmax(z)", "float", SOFTMAX),
        ("e = Exp(z) s = ReduceSum(e, last) y = Div(e, s)", "float", SOFTMAX),
        ("p = Softmax(z) y = Cast<to = 10>(p)", "float16", SOFTMAX),
        ("p = Softmax(z) y = QuantizeLinear(p, step, zero)", "uint8", SOFTMAX),
        ("p = Softmax(z) y = QuantizeLinear(p, step, lowest)", "int8", SOFTMAX),
        ("p = Softmax(z) s = Add(p, p) h = Mul(s, half) y = MatMul(h, same)", "float", SOFTMAX),
        ("y = Sigmoid(z)", "float", 1 / (1 + np.exp(-LOGITS))),
        (
            "p = Sigmoid(z) q = QuantizeLinear(p, step, zero) y = DequantizeLinear(q, step, zero)",
            "float",
            1 / (1 + np.exp(-LOGITS)),
        ),
    ],
)
def test_a_softmax_is_applied_to_logits_alone(here, photo, nodes, output, expected, flags):
    save_head(here.path / "m.onnx", nodes, {"z": LOGITS}, BYTES, f"{output}[] y")
    here.compile(*flags)
    np.testing.assert_allclose(scores_of(here, photo), expected, atol=0.003)


def test_a_quantized_softmax_need_not_add_up_to_one(here, photo):
    logits = np.zeros(1000)
    logits[1] = np.log(0.9 * 999 / 0.1)
    nodes = "p = Softmax(z) y = QuantizeLinear(p, step, zero)"
    save_head(here.path / "m.onnx", nodes, {"z": logits}, BYTES, "uint8[] y")
    here.compile("--decoder", "classes")
    assert scores_of(here, photo)[1] == pytest.approx(0.9, abs=0.003)


@pytest.mark.parametrize(
    ("logits", "expected"), [([0.1, 0.9], [0.31, 0.69]), ([0.5], [0.622]), ([-2], [0.119])]
)
def test_logits_that_look_like_probabilities_stay_logits(here, photo, logits, expected):
    save_head(here.path / "m.onnx", "y = Identity(z)", {"z": logits})
    here.compile("--decoder", "classes")
    np.testing.assert_allclose(scores_of(here, photo), expected, atol=0.001)


@pytest.mark.parametrize(
    ("nodes", "output", "message"),
    [
        ("p = Softmax(z) y = Mul(p, k)", "float", "scaled up to as much as 100"),
        ("y = ArgMax<axis = 1>(z)", "int64", "before its TopK or ArgMax"),
        ("p = Softmax(z) y, i = TopK(p, two)", "float", "before its TopK or ArgMax"),
        ("e = Exp(z) s = ReduceSum(e, last) p = Div(e, s) y = Mul(p, k)", "float", "scaled up"),
    ],
)
def test_other_scores_are_refused(here, nodes, output, message):
    save_head(here.path / "m.onnx", nodes, {"z": LOGITS}, BYTES, f"{output}[] y")
    assert message in here.fail("compile", "m.onnx", "-o", "m.pipit", "--decoder", "classes")


def test_a_score_that_is_not_a_number_is_an_error(here, photo):
    save_head(here.path / "m.onnx", "y = Sqrt(z)", {"z": LOGITS})
    here.compile("--decoder", "classes")
    assert "not finite" in here.fail("run", "m.pipit", photo)


@pytest.mark.parametrize(("nodes", "version"), [("y = Identity(z)", 1), ("y = Sigmoid(z)", 3)])
def test_only_an_unusual_head_needs_a_newer_release(here, nodes, version):
    save_head(here.path / "m.onnx", nodes, {"z": LOGITS})
    here.compile("--decoder", "classes")
    assert np.fromfile(here.path / "m.pipit", "<u4", 3)[2] == version


@pytest.mark.parametrize("nodes", ["y = Identity(z)", "y = Sigmoid(z)"])
def test_the_threshold_of_a_mask_is_a_probability(here, nodes):
    def mask_for(probability):
        logits = np.full((1, 8, 8), -6.0)
        logits[0, :4] = logit(probability)
        save_head(here.path / "m.onnx", nodes, {"z": logits})
        here.compile("--decoder", "mask", "--threshold", 0.3)
        return take_frame(here.path / "m.pipit", "grey", (8, 8), [np.zeros((8, 8), np.uint8)])[
            "mask"
        ]

    assert mask_for(0.28) == [0] * 64
    assert mask_for(0.32) == [1] * 32 + [0] * 32


def test_a_mask_that_overshoots_0_to_1_a_little_has_no_logits(here):
    values = np.repeat([-0.05, 0.2, 0.6, 1.3], 16).reshape(1, 8, 8)
    save_head(here.path / "m.onnx", "y = Identity(z)", {"z": values})
    here.compile("--decoder", "mask")
    reply = take_frame(here.path / "m.pipit", "grey", (8, 8), [np.zeros((8, 8), np.uint8)])
    assert reply["mask"] == [0] * 32 + [1] * 32
