import numpy as np
import onnx
import pytest

from tests.vision.decoding import STRIDES, Decoder, suppress
from tests.vision.frames import take_frame

WIDTH, HEIGHT = 320, 256
CELLS = sum(WIDTH * HEIGHT // stride**2 for stride in STRIDES)


def giving(here, outputs, batch=1):
    """A model that answers every picture with `outputs`."""
    declared = ", ".join(f"float[] {name}" for name in outputs)
    nodes = " ".join(f"{name} = Identity(fixed_{name})" for name in outputs)
    constants = {f"fixed_{name}": np.float32(value) for name, value in outputs.items()}
    return here.model(
        f"(float[{batch},3,{HEIGHT},{WIDTH}] x) => ({declared}) {{ {nodes} }}", **constants
    )


def random_outputs(family):
    """For a batch of two, with more candidates than the library ranks at a time."""
    numbers = np.random.default_rng(1)

    def columns(rows, *ranges):
        return np.float32(np.stack([numbers.uniform(*span, (2, rows)) for span in ranges], -1))

    chance, logit, size = (0, 1), (-4, 4), (0.05, 0.3)
    in_pixels = [(0, WIDTH), (0, HEIGHT), (10, 90), (10, 90)]
    if family == "yunet":
        parts = {"cls": [chance], "obj": [chance], "bbox": [(0, 2)] * 4, "kps": [chance] * 10}
        return {
            f"{part}_{s}": columns(WIDTH * HEIGHT // s**2, *ranges)
            for part, ranges in parts.items()
            for s in STRIDES
        }
    return {
        "yolov5": {"y": columns(3 * CELLS, *in_pixels, *[chance] * 4)},
        "yolov8": {"y": columns(CELLS, *in_pixels, *[chance] * 3).transpose(0, 2, 1)},
        "yolox": {"y": columns(CELLS, *[(0, 2)] * 4, *[chance] * 4)},
        "ssd": {
            "s": columns(500, *[chance] * 4),
            "b": columns(500, *[(0, 0.4)] * 2, *[(0.5, 1)] * 2),
        },
        "rows": {
            "y": np.dstack(
                [columns(300, *[(0, 99)] * 2, *[(99, 250)] * 2, chance), columns(300, (0, 5)) // 1]
            )
        },
        "detr": {"s": columns(100, *[logit] * 6), "b": columns(100, chance, chance, size, size)},
        "rtdetr": {"s": columns(100, *[logit] * 6), "b": columns(100, chance, chance, size, size)},
    }[family]


@pytest.mark.parametrize(
    "family", ["yolov5", "yolov8", "yolox", "yunet", "ssd", "rows", "detr", "rtdetr"]
)
def test_boxes_of_each_family(here, family):
    outputs = random_outputs(family)
    giving(here, outputs, batch=2)
    # The preset tells these three apart by itself.
    is_picked = family in ("yolov5", "yolov8", "rows")
    here.compile("--preset", "yolo", *([] if is_picked else ["--decoder", family]))
    expected = Decoder(family, WIDTH, HEIGHT).ranked([y[1] for y in outputs.values()], 0.25)
    if family not in ("rows", "detr", "rtdetr"):
        expected = suppress(expected, 0.7, across_classes=family == "yolox")
    # The frame is twice the input's size, less a border of 28 lines above and below.
    expected[:, :4] = np.clip(2 * (expected[:, :4] - [0, 28, 0, 28]), 0, [640, 400, 640, 400])
    frame = [np.zeros((400, 640), np.uint8)]
    for capacity in (3000, 7):
        reply = take_frame(
            here.path / "m.pipit", "grey", (640, 400), frame, slot=1, capacity=capacity
        )
        assert len(expected) > 7
        np.testing.assert_allclose(reply["boxes"], expected[:capacity], atol=1e-3)


@pytest.mark.parametrize(
    "names",
    ["""{0: 'cat', 1: "it's é", 2: 'a "b"\\\\'}""", r'["cat", "it\u0027s \u00e9", "a \"b\"\\"]'],
)
def test_class_names_come_from_the_metadata(here, photo, names):
    rows = np.zeros((1, 7, CELLS))
    rows[0, :, :3] = [[50] * 3] * 4 + np.diag([0.9, 0.8, 0.7]).tolist()
    model = giving(here, {"y": rows})
    onnx.helper.set_model_props(model, {"names": names})
    onnx.save(model, here.path / "m.onnx")
    here.compile("--preset", "yolo")
    lines = here.succeed("run", "m.pipit", photo).splitlines()[:3]
    assert [line[8:].split(" from ")[0] for line in lines] == ["cat", "it's é", 'a "b"\\']


@pytest.mark.parametrize("dictionary", ["a\né\nc\n", "a\r\né\r\n \r\n", "a\né\nc\nd"])
def test_greedy_ctc(here, photo, dictionary):
    giving(here, {"y": np.eye(5)[[[0, 1, 1, 0, 1, 4, 2, 2, 0]]].reshape(1, 9, 5)})
    (here.path / "d.txt").write_bytes(dictionary.encode())
    here.compile("--decoder", "text", "--labels", "d.txt")
    expected = "aadé" if "d" in dictionary else "aa é"
    assert here.succeed("run", "m.pipit", photo).splitlines()[0] == expected


@pytest.mark.parametrize(
    ("shape", "flags", "message"),
    [
        ((7, CELLS), ["--preset", "yolo"], "3 classes but 2 labels"),
        ((CELLS + 1, 7), ["--preset", "yolox"], "needs an output of [cells, 5 + classes]"),
        ((7,), ["--preset", "yunet"], "cls_8"),
        ((7,), ["--preset", "ultraface"], "two outputs"),
        ((7, 2), ["--preset", "imagenet"], "one score for each class"),
        ((9, 7), ["--decoder", "text"], "a dictionary of 5 characters"),
        ((5, 16, 20), ["--decoder", "mask"], "5 classes but 2 labels"),
        ((2,), ["--fit", "stretch", "--fill", 1], "are for --fit letterbox"),
    ],
)
def test_a_decoder_that_does_not_fit_is_refused(here, shape, flags, message):
    giving(here, {"y": np.zeros((1, *shape))})
    (here.path / "l.txt").write_text("a\nb\n")
    assert message in here.fail("compile", "m.onnx", "-o", "m.pipit", "--labels", "l.txt", *flags)
