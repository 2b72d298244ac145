"""`pipit verify` sees each part of an output, and what the decoder makes of it."""

import numpy as np
import pytest
from PIL import Image

from tests.vision.heads import CELLS, logit, save_head

BOXES = np.tile([3200.0, 2400, 900, 700], (CELLS, 1))


def verdict(here, *words):
    done = here.call("verify", "source.onnx", "m.pipit", *words)
    assert done.returncode == int("FAIL" in done.stdout), done.stderr
    return done.stdout


def save_detector(here, name, score, joins="y = Concat<axis = 2>(boxes, scores)"):
    logits = np.full((CELLS, 2), -20.0)
    logits[5, 1] = logit(score)
    nodes = f"scores = Sigmoid(logits) {joins}"
    layers = {"boxes": BOXES, "logits": logits}
    save_head(
        here.path / name, nodes, layers, {"first": [0, 0, 0, 0, 0, 2], "last": [0, 0, 4, 0, 0, 0]}
    )


@pytest.mark.parametrize("flags", [[], ["--decoder", "yolov8"]])
def test_coordinates_do_not_hide_the_scores(here, flags):
    save_detector(here, "source.onnx", 0.9)
    save_detector(here, "m.onnx", 0.9)
    here.compile(*flags)
    assert "FAIL" not in verdict(here)
    save_detector(here, "m.onnx", 0.89)
    here.compile(*flags)
    assert "FAIL y [1, 84, 6]: error 1.1e-02" in verdict(here)


def test_each_piece_of_a_concat_has_its_own_scale(here):
    for name, small in (("source.onnx", 2.0), ("m.onnx", 2.01)):
        layers = {"large": np.full(50, 1e4), "small": np.full(50, small)}
        save_head(here.path / name, "c = Concat<axis = 1>(large, small) y = Neg(c)", layers)
    here.compile()
    assert "FAIL y [1, 100]: error 5.0e-03" in verdict(here)


@pytest.mark.parametrize(
    ("theirs", "ours", "line"),
    [
        (0.6, 0.45, "FAIL decoded: it loses 1 of 1 boxes, and adds 0"),
        (0.45, 0.6, "FAIL decoded: it loses 0 of 0 boxes, and adds 1"),
        (0.52, 0.48, "ok   decoded: it loses 0 of 1 boxes, and adds 0"),
        (0.2, 0.2, "neither model finds a box"),
    ],
)
def test_the_boxes_are_compared(here, theirs, ours, line):
    save_detector(here, "source.onnx", theirs)
    save_detector(here, "m.onnx", ours)
    here.compile("--decoder", "yolov8")
    assert line in verdict(here, "--tolerance", 0.1)


def test_the_chosen_class_is_compared(here):
    # The large offset hides the change from the relative error.
    for name, logits in (("source.onnx", [1e5 + 2, 1e5]), ("m.onnx", [1e5, 1e5 + 2])):
        save_head(here.path / name, "y = Identity(z)", {"z": logits})
    here.compile("--decoder", "classes")
    report = verdict(here)
    assert report.startswith("ok")
    assert "FAIL decoded: its classes are less likely by 7.6e-01" in report


def test_a_photo_goes_through_the_recipe(here):
    """The two models differ only in white, which the random picture does not have."""
    graph = "(float[1,3,4,4] x) => (float[] y) { y = Min(x, limit) }"
    here.model(graph, name="source.onnx", limit=np.float32(250))
    here.model(graph, limit=np.float32(300))
    here.compile("--fit", "stretch")
    assert "FAIL" not in verdict(here)
    Image.new("RGB", (9, 9), "white").save(here.path / "white.jpg")
    assert "FAIL y [1, 3, 4, 4]: error 2.0e-02" in verdict(here, "white.jpg")


def test_a_nan_fails_unless_the_source_gives_it(here):
    here.model("(float[64] x) => (float[] y) { y = Sqrt(x) }")
    here.compile()
    here.model("(float[64] x) => (float[] y) { r = Relu(x) y = Sqrt(r) }", name="source.onnx")
    assert "FAIL y [64]: error inf" in verdict(here)
    assert "are NaN in the source too" in here.succeed("verify", "m.onnx", "m.pipit")


def test_nothing_but_nan_is_no_pass(here):
    here.model("(float[8] x) => (float[] y) { s = Sub(x, k) y = Log(s) }", k=np.float32(5))
    here.compile()
    assert "all NaN, so give a real input" in here.fail("verify", "m.onnx", "m.pipit")


def test_scores_that_have_died_fail_at_any_usual_tolerance(here):
    for name, level in (("source.onnx", -10), ("m.onnx", -30)):
        save_head(here.path / name, "y = Sigmoid(z)", {"z": np.full(100, level)})
    here.compile()
    assert "FAIL y [1, 100]: error 1.0e+00" in verdict(here, "--tolerance", 0.2)
