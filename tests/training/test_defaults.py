"""`pipit train` learns with no flag, whatever learning rate the model needs."""

import numpy as np
import pytest
from PIL import Image

from tests.training.steps import scores_of

TRAIN = ["train", "m.pipit", "data", "-o", "tuned.pipit"]
DIRECTIONS = np.array([(0, 1), (1, 0), (1, 1), (1, -1)])
CLASSES = np.arange(len(DIRECTIONS))
GRAPH = """(float[1,1,12,12] x) => (float[1,4] y) {
    a = Conv(x, first) b = Relu(a) c = MaxPool<kernel_shape = [2,2], strides = [2,2]>(b)
    d = Conv(c, second) e = Relu(d) f = Flatten(e) y = MatMul(f, last) }"""


def strokes(classes, numbers):
    """Noise with a short stroke somewhere, whose direction is the class."""
    pictures = numbers.integers(0, 60, (len(classes), 12, 12), np.uint8)
    for picture, direction in zip(pictures, DIRECTIONS[classes], strict=True):
        points = numbers.integers(3, 9, 2) + np.arange(-2, 3)[:, None] * direction
        picture[*points.T] = 255
    return pictures


@pytest.fixture
def untrained(here):
    numbers = np.random.default_rng(0)

    def weights(inputs, *shape):
        """As PyTorch starts a layer."""
        return (numbers.uniform(-1, 1, shape) / np.sqrt(inputs)).astype(np.float32)

    layers = {"first": weights(9, 8, 1, 3, 3), "second": weights(72, 16, 8, 3, 3)}
    here.model(GRAPH, **layers, last=weights(144, 144, 4))
    for name in CLASSES:
        (here.path / f"data/{name}").mkdir(parents=True)
        for index, picture in enumerate(strokes([name] * 150, numbers)):
            Image.fromarray(picture).save(here.path / f"data/{name}/{index}.png")
    return here


# The first needs a higher rate than 0.001, and the last a far lower one.
@pytest.mark.parametrize("std", [255, 1, 0.25])
def test_a_new_network_learns_at_any_scale_of_its_input(untrained, std):
    untrained.compile("--train=all", "--mean=0", f"--std={std}", "--devices=cpu")
    untrained.succeed(*TRAIN, "--threads=1")
    classes = np.tile(CLASSES, 10)
    pictures = strokes(classes, np.random.default_rng(1))[:, None] / std
    found = scores_of(untrained.path / "tuned.pipit", pictures).argmax(1)
    assert (found == classes).mean() >= 0.97


def test_a_given_rate_is_the_only_one(untrained):
    untrained.compile("--train=all", "--std=255", "--devices=cpu")
    report = untrained.succeed(*TRAIN, "--learning-rate=0.001").splitlines()
    assert [line.split(":")[0] for line in report[1:-1]] == [f"epoch {n} of 5" for n in range(1, 6)]
