import re
import subprocess

import numpy as np
import pytest
from PIL import Image

from tests.conformance.runner import BIN, error_of

INT8 = ["--precision", "int8", "--calibrate"]


@pytest.fixture
def network(here, normal):
    """Its second layer reads one channel that dwarfs those that matter."""
    first, second = normal(8, 3, 3, 3), normal(8, 8, 3, 3)
    first[0] *= 300
    second[:, 0] = 0
    here.model(
        """(float[1,3,h,h] x) => (float[] y) {
            [first] a = Conv(x, u) b = Relu(a) [second] c = Conv(b, v) d = Relu(c)
            [third] y = Conv(d, w) }""",
        u=first,
        v=second,
        w=normal(4, 8, 1, 1),
    )
    np.save(here.path / "stack.npy", normal(16, 3, 12, 12))
    return here


def compile_words(*flags):
    return ["compile", "m.onnx", "-o", "m.pipit", "--shape=x=1x3x12x12", *flags]


def test_a_harmful_layer_stays_in_float(network, normal):
    kept_back, wider = np.load(network.path / "stack.npy")[3::4, None], normal(1, 3, 20, 20)

    def answers():
        return np.array([network.run(x)[0] for x in kept_back]), network.run(wider)[0]

    network.succeed(*compile_words("--shape=x=1x3x20x20"))
    expected = answers()
    note = network.succeed(*compile_words("--shape=x=1x3x20x20", *INT8, "stack.npy"))
    assert "int8 for 2 of 3 layers" in note
    (reported,) = map(float, re.findall(r"the error is ([\d.]+) on 4 frames", note))
    error, wider_error = map(error_of, answers(), expected)
    assert error == pytest.approx(reported, abs=1e-4)
    assert 0 < wider_error < 0.05
    steps = network.succeed("inspect", "m.pipit", "--kernels=simd").splitlines()
    layers = {re.findall("first|second|third", line)[0] for line in steps if "int8 direct" in line}
    assert layers == {"first", "third"}

    assert "3 of 3" in network.succeed(*compile_words(*INT8, "stack.npy", "--max-error=10"))
    assert "0 of 3" in network.succeed(*compile_words(*INT8, "stack.npy", "--max-error=0"))


@pytest.fixture
def photos(network):
    folder = network.path / "photos" / "day 1"
    folder.mkdir(parents=True)
    for index, pixels in enumerate(
        np.random.default_rng(0).integers(0, 256, (8, 32, 48, 3), np.uint8)
    ):
        Image.fromarray(pixels).save(folder / f"{index}.PNG")
    (folder / "notes.txt").write_text("no photo")
    (folder / "._0.PNG").write_text("what a Mac leaves")
    return network


def test_a_folder_of_photos(photos):
    assert "on 2 frames" in photos.succeed(*compile_words("--std=255", *INT8, "photos"))
    assert "no image recipe" in photos.fail(*compile_words(*INT8, "photos"))
    (photos.path / "photos/broken.jpg").write_text("cut short")
    assert "broken.jpg" in photos.succeed(*compile_words("--std=255", *INT8, "photos"))


@pytest.mark.skipif(not (BIN / "pipit-camera").exists(), reason="it decodes the video")
def test_a_video(photos):
    photos.model(
        "(float[1,3,8,8] x) => (float[] y) { p = GlobalAveragePool(x) y = Flatten(p) }",
        name="c.onnx",
    )
    photos.succeed("compile", "c.onnx", "-o", "c.pipit", "--std=255")
    command = [BIN / "pipit-camera", "classify", "c.pipit", "photos/day 1", "-o", "./-a clip.mp4"]
    subprocess.run(command, cwd=photos.path, check=True, capture_output=True)
    assert "on 2 frames" in photos.succeed(*compile_words("--std=255", *INT8, "./-a clip.mp4"))
    done = photos.call(*compile_words("--std=255", *INT8, "photos/day 1/notes.txt"))
    assert (done.returncode, "notes.txt as a video" in done.stderr) == (1, True)


def test_what_cannot_be_calibrated(network, normal):
    assert "go together" in network.fail(*compile_words("--precision=int8"))
    assert "go together" in network.fail(*compile_words("--calibrate=stack.npy"))
    assert "cannot read nowhere" in network.fail(*compile_words("--std=1", *INT8, "nowhere"))
    np.save(network.path / "few.npy", normal(3, 3, 12, 12))
    assert "at least 4 frames" in network.fail(*compile_words(*INT8, "few.npy"))
    np.save(network.path / "other.npy", normal(16, 12, 12, 3))
    assert "no stack of input" in network.fail(*compile_words(*INT8, "other.npy"))


def test_a_detector_keeps_its_weak_boxes(here, normal):
    """The layer that gives the scores is harmful, but its error is nothing beside the boxes."""
    spread, score_weights = normal(8, 3, 8, 8) / 7, normal(2, 8, 1, 1)
    spread[0] *= 300
    score_weights[:, 0] = 0
    places = np.mgrid[4:64:8, 4:64:8].reshape(2, 64)
    here.model(
        """(float[1,3,64,64] x) => (float[] y) <int64[3] shape = {1, 2, 64}> {
            features = Conv<strides = [8, 8]>(x, u) [score] map = Conv(features, v, bias)
            logits = Reshape(map, shape) scores = Sigmoid(logits)
            y = Concat<axis = 1>(boxes, scores) }""",
        u=spread,
        v=score_weights,
        bias=np.float32([-1.6, -1.6]),
        boxes=np.float32([np.vstack([places, np.full((2, 64), 8)])]),
    )
    frames = normal(32, 3, 64, 64)
    np.save(here.path / "stack.npy", frames)

    def passing_scores(*flags):
        note = here.compile("--preset", "yolo", *flags)
        return note, np.array([here.run(x[None])[0][0, 4:].max(0) > 0.25 for x in frames[3::4]])

    _, expected = passing_scores()
    note, found = passing_scores(*INT8, "stack.npy")
    assert "int8 for 1 of 2 layers" in note
    assert expected.sum() > 20
    lost = (expected & ~found).sum()
    assert lost <= 0.05 * expected.sum()
    assert f"int8 loses {lost} of {expected.sum()} boxes" in note
