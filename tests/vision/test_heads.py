"""Each detector's head is decoded rightly, or refused with the true cause."""

import numpy as np
import onnx
import pytest

from tests.vision.frames import take_frame
from tests.vision.heads import CELLS, PLACES, SIDE, STRIDES, logit, save_head

# One cell finds this box, of class 1, with a score of 0.9.
CELL, CENTRE, SIZE = 27, np.array([30.0, 26.0]), np.array([20.0, 12.0])
CORNERS = np.hstack([CENTRE - SIZE / 2, CENTRE + SIZE / 2])
ANCHORS = np.hstack([PLACES + 0.5, np.ones((CELLS, 2))]) * STRIDES
NUMBERS = np.random.default_rng(0)


def boxes_of(here, *flags):
    here.compile(*flags)
    frame = [np.zeros((SIDE, SIDE), np.uint8)]
    return np.array(take_frame(here.path / "m.pipit", "grey", (SIDE, SIDE), frame)["boxes"])


def expect_the_box(here, *flags, label=1):
    np.testing.assert_allclose(boxes_of(here, *flags), [[*CORNERS, 0.9, label]], atol=1e-3)


def refusal(here, *flags):
    return here.fail("compile", "m.onnx", "-o", "m.pipit", *flags)


def class_logits(rows=CELLS, classes=3, label=1):
    logits = np.full((rows, classes), -8.0)
    logits[CELL, label] = logit(0.9)
    return logits


def save_yolov8(here, extras=None, unit=1.0, tail="y = Transpose<perm = [0, 2, 1]>(rows)", **more):
    """Its layers give each box's difference from its anchor, and logits."""
    offsets = np.zeros((CELLS, 4))
    offsets[CELL] = [*CENTRE, *SIZE] - ANCHORS[CELL]
    layers = {"offsets": offsets, "logits": class_logits()} | more.pop("layers", {})
    parts = "boxes, scores"
    if extras is not None:
        layers["extras"], parts = extras, parts + ", extras"
    nodes = f"""pixels = Add(offsets, anchors) boxes = Div(pixels, unit) scores = Sigmoid(logits)
        rows = Concat<axis = 2>({parts}) {tail}"""
    constants = {"anchors": ANCHORS, "unit": unit, "step": 0.5, "zero": np.uint8(0)}
    save_head(here.path / "m.onnx", nodes, layers, constants, **more)


@pytest.mark.parametrize("unit", [1.0, float(SIDE)], ids=["pixels", "fractions"])
def test_yolov8_in_either_unit(here, unit):
    save_yolov8(here, unit=unit)
    expect_the_box(here, "--preset", "yolo")


def test_yolov8_with_a_row_for_each_cell(here):
    save_yolov8(here, tail="y = Identity(rows)")
    assert "--decoder yolov8 if" in refusal(here, "--preset", "yolo")
    expect_the_box(here, "--preset", "yolo", "--decoder", "yolov8")
    save_yolov8(here, tail="y = Identity(rows)", metadata={"names": "['a', 'b', 'c']"})
    expect_the_box(here, "--preset", "yolo")


def test_yolov8_with_corners(here):
    corners = np.hstack([ANCHORS[:, :2] - 4, ANCHORS[:, :2] + 4])
    corners[CELL] = CORNERS
    save_yolov8(here, layers={"offsets": corners - ANCHORS})
    expect_the_box(here, "--preset", "yolo")


@pytest.mark.parametrize("metadata", [{}, {"task": "pose", "kpt_shape": "[17, 3]"}])
@pytest.mark.parametrize("largest", [1, SIDE], ids=["fractions", "pixels"])
def test_keypoints_are_no_classes(here, metadata, largest):
    save_yolov8(here, NUMBERS.uniform(0, largest, (CELLS, 51)), metadata=metadata)
    assert "the last 51 numbers" in here.compile("--preset", "yolo")
    expect_the_box(here, "--preset", "yolo")
    (here.path / "l.txt").write_text("a\n" * 54)
    assert "3 classes but 54 labels" in refusal(here, "--preset", "yolo", "--labels", "l.txt")


def test_the_factors_of_masks_are_no_classes(here):
    prototypes = {"masks": np.zeros((32, 16, 16))}
    factors = NUMBERS.uniform(0, 1, (CELLS, 32))
    save_yolov8(here, factors, layers=prototypes, outputs="float[] y, float[] masks")
    expect_the_box(here, "--preset", "yolo")


@pytest.mark.parametrize("metadata", [{}, {"task": "obb"}])
def test_oriented_boxes_are_refused(here, metadata):
    save_yolov8(here, NUMBERS.uniform(0, 1, (CELLS, 1)), metadata=metadata)
    assert "oriented boxes" in refusal(here, "--preset", "yolo")


def test_scores_that_share_a_quantized_scale_with_the_boxes_are_refused(here):
    tail = """t = Transpose<perm = [0, 2, 1]>(rows) q = QuantizeLinear(t, step, zero)
        y = DequantizeLinear(q, step, zero)"""
    save_yolov8(here, tail=tail)
    assert "quantized in steps of 0.5" in refusal(here, "--preset", "yolo")


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("b = Add(offsets, anchors) t = Concat<axis = 2>(b, logits)", "it is a logit"),
        ("s = Sigmoid(logits) t = Concat<axis = 2>(offsets, s)", "still offsets"),
        ("r = Concat<axis = 2>(offsets, logits) t = Sigmoid(r)", "still offsets"),
    ],
)
def test_a_head_that_was_cut_short_is_refused(here, nodes, message):
    layers = {"offsets": NUMBERS.uniform(0, 9, (CELLS, 4)), "logits": class_logits()}
    nodes += " y = Transpose<perm = [0, 2, 1]>(t)"
    save_head(here.path / "m.onnx", nodes, layers, {"anchors": ANCHORS})
    assert message in refusal(here, "--preset", "yolo")


def save_with_objectness(here, offsets, nodes, constants, classes=3, label=1):
    rows = len(offsets)
    logits = np.hstack([class_logits(rows, 1, 0), np.full((rows, classes), -20.0)])
    logits[:, 1 + label] = 20
    nodes += " scores = Sigmoid(logits) y = Concat<axis = 2>(boxes, scores)"
    save_head(here.path / "m.onnx", nodes, {"offsets": offsets, "logits": logits}, constants)


def test_a_small_yolov5_of_one_class_is_no_list_of_rows(here):
    anchors = np.tile(ANCHORS, (3, 1))
    offsets = np.zeros_like(anchors)
    offsets[CELL] = [*CENTRE, *SIZE] - anchors[CELL]
    save_with_objectness(here, offsets, "boxes = Add(offsets, a)", {"a": anchors}, 1, 0)
    expect_the_box(here, "--preset", "yolo", label=0)


APPLY_GRID = """xy, wh = Split<axis = 2, num_outputs = 2>(offsets) at = Add(xy, places) e = Exp(wh)
    in_cells = Concat<axis = 2>(at, e) boxes = Mul(in_cells, strides)"""


@pytest.mark.parametrize("nodes", ["boxes = Identity(offsets)", APPLY_GRID], ids=["raw", "applied"])
def test_yolox_with_or_without_its_grid(here, nodes):
    offsets = np.zeros((CELLS, 4))
    offsets[CELL] = [*CENTRE / STRIDES[CELL] - PLACES[CELL], *np.log(SIZE / STRIDES[CELL])]
    save_with_objectness(here, offsets, nodes, {"places": PLACES, "strides": STRIDES})
    expect_the_box(here, "--preset", "yolox")


def test_yolox_with_its_grid_but_no_strides_is_refused(here):
    constants = {"places": PLACES, "strides": 1.0}
    save_with_objectness(here, np.zeros((CELLS, 4)), APPLY_GRID, constants)
    assert "still offsets" in refusal(here, "--preset", "yolox")


def save_list(here, box, unit, nodes, **more):
    """300 rows: the box, others all over the picture, and logits of two classes."""
    centres, sizes = NUMBERS.uniform(8, 56, (300, 2)), NUMBERS.uniform(2, 16, (300, 2))
    centres[CELL], sizes[CELL] = CENTRE, SIZE
    forms = {"centre": [centres, sizes], "corners": [centres - sizes / 2, centres + sizes / 2]}
    layers = {"boxes": np.hstack(forms[box]) / unit, "logits": class_logits(300, 2)}
    save_head(here.path / "m.onnx", nodes, layers, {"one": [1]}, **more)


BEST_CLASS = """p = Sigmoid(logits) score, index = TopK(p, one) class = Cast<to = 1>(index)
    y = Concat<axis = 2>(boxes, score, class)"""


@pytest.mark.parametrize("flags", [["--preset", "yolo"], ["--decoder", "rtdetr"]])
@pytest.mark.parametrize("unit", [1, SIDE], ids=["pixels", "fractions"])
@pytest.mark.parametrize("box", ["centre", "corners"])
def test_rows_with_a_class_column(here, box, unit, flags):
    save_list(here, box, unit, BEST_CLASS)
    expect_the_box(here, *flags)


@pytest.mark.parametrize(
    ("nodes", "outputs"),
    [
        ("p = Sigmoid(logits) y = Concat<axis = 2>(boxes, p)", "float[] y"),
        ("y = Concat<axis = 2>(boxes, logits)", "float[] y"),
        ("y = Identity(logits)", "float[] y, float[] boxes"),
        ("y = Sigmoid(logits)", "float[] y, float[] boxes"),
    ],
)
def test_rtdetr_with_a_score_for_each_of_two_classes(here, nodes, outputs):
    save_list(here, "centre", SIDE, nodes, outputs=outputs)
    expect_the_box(here, "--decoder", "rtdetr")


def test_two_scores_are_no_score_and_class(here):
    save_list(here, "centre", SIDE, "p = Sigmoid(logits) y = Concat<axis = 2>(boxes, p)")
    assert "should be the number of a class" in refusal(here, "--preset", "yolo")


def test_ultralytics_rtdetr_is_stretched(here):
    save_list(here, "centre", SIDE, BEST_CLASS, metadata={"head": "RTDETRDecoder"})
    here.compile("--preset", "yolo")
    frame = [np.zeros((SIDE, 2 * SIDE), np.uint8)]
    reply = take_frame(here.path / "m.pipit", "grey", (2 * SIDE, SIDE), frame)
    np.testing.assert_allclose(reply["boxes"], [[*CORNERS * [2, 1, 2, 1], 0.9, 1]], atol=1e-3)


SSD_OUTPUTS = "float[] y, float[] boxes"


@pytest.mark.parametrize("unit", [1, SIDE], ids=["pixels", "fractions"])
def test_ssd_in_either_unit(here, unit):
    save_list(here, "corners", unit, "y = Sigmoid(logits)", outputs=SSD_OUTPUTS)
    assert "may be the background or a class" in refusal(here, "--decoder", "ssd")
    for label, names in enumerate(["a\n", "a\nb\n"]):
        (here.path / "l.txt").write_text(names)
        expect_the_box(here, "--decoder", "ssd", "--labels", "l.txt", label=label)


def test_a_raw_ssd_head_is_refused(here):
    layers = {"boxes": NUMBERS.normal(size=(300, 4)), "logits": class_logits(300, 2)}
    save_head(here.path / "m.onnx", "y = Softmax(logits)", layers, outputs=SSD_OUTPUTS)
    assert "still offsets from anchors" in refusal(here, "--decoder", "ssd")
    save_list(here, "corners", SIDE, "y = Identity(logits)", outputs=SSD_OUTPUTS)
    (here.path / "l.txt").write_text("a\n")
    assert "it is a logit" in refusal(here, "--decoder", "ssd", "--labels", "l.txt")


@pytest.mark.parametrize(("transposes", "sign"), [(True, 1), (True, -1), (False, 1)])
def test_a_score_outside_0_to_1_is_an_error_at_run_time(here, transposes, sign):
    """The scores leave their range only in a white picture."""
    rows = np.hstack([ANCHORS, np.zeros((CELLS, 2))])
    rise = np.zeros_like(rows)
    rise[CELL, 5] = 64 * sign
    if transposes:
        rows, rise = rows.T, rise.T
    here.model(
        f"""(float[1,3,{SIDE},{SIDE}] x) => (float[] y) {{
            darkest = ReduceMin<keepdims = 0>(x) is_white = Round(darkest)
            more = Mul(rise, is_white) y = Add(rows, more) }}""",
        rows=np.float32([rows]),
        rise=np.float32([rise]),
    )
    assert len(boxes_of(here, "--std", 255, "--decoder", "yolov8")) == 0
    with pytest.raises(ValueError, match=f"a score of {6400 * sign}%, outside 0 to 1"):
        take_frame(here.path / "m.pipit", "grey", (8, 8), [np.full((8, 8), 255, np.uint8)])


def save_constant(here, table, **metadata):
    save_head(here.path / "m.onnx", "y = Identity(t)", {}, {"t": table[None]}, metadata=metadata)


def test_filling_does_not_decide_the_unit(here):
    table = np.full((7, CELLS), 0.01)
    table[:, CELL] = [*CENTRE, *SIZE, 0, 0.9, 0]
    save_constant(here, table)
    expect_the_box(here, "--preset", "yolo")


def test_rows_may_be_padded_with_minus_one(here):
    table = np.full((100, 6), -1.0)
    table[0] = [*CORNERS, 0.9, 1]
    save_constant(here, table)
    expect_the_box(here, "--preset", "yolo")


def test_one_score_out_of_range_is_no_keypoint(here):
    table = np.zeros((10, CELLS))
    table[:6, CELL] = [*CENTRE, *SIZE, 0, 63.97]
    save_constant(here, table)
    assert "column 5 of output 0 should be a score" in refusal(here, "--preset", "yolo")


def test_the_names_of_a_pose_model_count_its_classes(here):
    table = np.zeros((12, CELLS))
    table[:, CELL] = [*CENTRE, *SIZE, 0, 0.9, *[0.99] * 6]
    save_constant(here, table, task="pose", names="['a', 'b']")
    expect_the_box(here, "--preset", "yolo")


@pytest.mark.parametrize(
    "nodes",
    [
        "p = Sigmoid(logits) y = Concat<axis = 2>(boxes, p, boxes)",
        BEST_CLASS.replace("score, class)", "score, class, boxes)"),
    ],
)
def test_keypoints_of_queries_are_no_logits(here, nodes):
    save_list(here, "centre", 1, nodes)
    expect_the_box(here, "--decoder", "rtdetr")


def test_four_logits_are_no_box(here):
    nodes = "y = Concat<axis = 2>(logits, logits)"
    save_list(here, "centre", SIDE, nodes, outputs="float[] first, float[] y")
    model = onnx.load(here.path / "m.onnx")
    model.graph.node.append(onnx.helper.make_node("Identity", ["boxes"], ["first"]))
    onnx.save(model, here.path / "m.onnx")
    expect_the_box(here, "--decoder", "rtdetr")


def test_a_box_that_is_inside_out_is_an_error(here):
    """The list is empty but for a white picture, so the trial run cannot show its form."""
    here.model(
        f"""(float[1,3,{SIDE},{SIDE}] x) => (float[] y) {{
            darkest = ReduceMin<keepdims = 0>(x) is_white = Round(darkest)
            y = Mul(row, is_white) }}""",
        row=np.float32([[[*CENTRE, *SIZE, 0.9, 1]]]),
    )
    here.compile("--std", 255, "--decoder", "rows")
    with pytest.raises(ValueError, match="inside out"):
        take_frame(here.path / "m.pipit", "grey", (8, 8), [np.full((8, 8), 255, np.uint8)])
