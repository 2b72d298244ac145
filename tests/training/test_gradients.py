import math
import os

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from tests.training.steps import scores_of, take_steps

# What stands between a first convolution `a` of [n,4,6,6] and a mean of `b` over the picture.
MIDDLES = {
    **{name: f"b = {name}(a)" for name in ("Relu", "Sigmoid", "Tanh", "HardSwish", "Gelu", "Exp")},
    "leaky": "b = LeakyRelu<alpha = 0.2>(a)",
    "silu": "s = Sigmoid(a) b = Mul(a, s)",
    "residual": "c = Conv<pads = [1,1,1,1]>(a, dense) d = Add(c, a) b = Tanh(d)",
    "strided": "c = Conv<strides = [2,2], pads = [1,0,0,1]>(a, dense) b = Tanh(c)",
    "dilated": "c = Conv<dilations = [2,2], pads = [2,2,2,2]>(a, dense) b = Tanh(c)",
    "grouped": "c = Conv<group = 2>(a, halves) b = Tanh(c)",
    "depthwise": "c = Conv<group = 4, strides = [2,2], pads = [1,1,1,1]>(a, own) b = Tanh(c)",
    "max": "b = MaxPool<kernel_shape = [3,3], strides = [2,2], pads = [1,1,1,1]>(a)",
    "average": "c = AveragePool<kernel_shape = [3,3], pads = [1,1,1,1]>(a) b = Tanh(c)",
    "global max": "b = GlobalMaxPool(a)",
    "gate": "g = GlobalAveragePool(a) s = Sigmoid(g) b = Mul(a, s)",
    "equal weights": "c = Conv<group = 4>(a, own, twin) b = Tanh(c)",
    "shuffle": """l, r = Split<axis = 1, num_outputs = 2>(a) t = Tanh(r) c = Concat<axis = 1>(l, t)
        parts = Constant<value_ints = [-1,2,2,36]>() whole = Constant<value_ints = [-1,4,6,6]>()
        p = Reshape(c, parts) q = Transpose<perm = [0,2,1,3]>(p) s = Reshape(q, whole)
        d = Conv(s, dense) b = Tanh(d)""",
    "clipped": "s = HardSigmoid<alpha = 2.0>(a) t = Sub(s, a) e = Exp(s) b = Div(t, e)",
    "1-D": """flat = Constant<value_ints = [-1,4,36]>() last_axis = Constant<value_ints = [3]>()
        r = Reshape(a, flat) c = Conv(r, line) t = Tanh(c) b = Unsqueeze(t, last_axis)""",
    "product of rows": "c = MatMul(a, square) b = Tanh(c)",
    "product for each channel": "c = MatMul(a, stacked) b = Tanh(c)",
    "pointwise": "c = Conv(a, point) b = Tanh(c)",
    "views": "t = Transpose<perm = [0,1,3,2]>(a) c = Concat<axis = 2>(t, a) b = Tanh(c)",
}
SHAPES = {"dense": (4, 4, 3, 3), "halves": (4, 2, 3, 3), "own": (4, 1, 3, 3)}
SHAPES |= {"line": (4, 4, 3), "square": (6, 6), "stacked": (4, 6, 2), "point": (4, 4, 1, 1)}
KERNELS = ["reference", ""] + ["onednn"] * (os.environ.get("PIPIT_ONEDNN") == "1")


class Gelu(OpRun):
    """ONNX's own rounds erf to f32, which spoils a finite difference."""

    def _run(self, x, approximate=None):
        return (x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2,)


def cross_entropy(scores, classes):
    scores = scores.astype(np.float64)
    return np.mean(np.log(np.exp(scores).sum(1)) - scores[np.arange(len(classes)), classes])


@pytest.mark.parametrize("middle", MIDDLES.values(), ids=MIDDLES)
def test_a_step_follows_the_finite_differences(here, normal, middle):
    weights = {"first": normal(4, 2, 3, 3) / 2, "bias": normal(4)}
    weights |= {"last": normal(4, 3), "offset": normal(3)}
    weights |= {name: normal(*shape) / 2 for name, shape in SHAPES.items() if name in middle}
    if "twin" in middle:
        weights["twin"] = weights["bias"].copy()
    model = here.model(
        f"""(float[n,2,8,8] x) => (float[n,3] y) {{
            a = Conv(x, first, bias) {middle}
            m = GlobalAveragePool(b) f = Flatten(m) y = Gemm(f, last, offset) }}""",
        **weights,
    )
    del model.graph.initializer[:]
    model.graph.input.extend(onnx.ValueInfoProto(name=name) for name in weights)
    evaluator = ReferenceEvaluator(model, new_ops=[Gelu])
    pictures, classes = normal(2, 2, 8, 8), np.array([2, 0])
    weights = {name: value.astype(np.float64) for name, value in weights.items()}

    def scores():
        return evaluator.run(None, {"x": pictures.astype(np.float64), **weights})[0]

    before, slopes = scores(), {name: np.zeros_like(value) for name, value in weights.items()}
    for name, value in weights.items():
        for place in np.ndindex(value.shape):
            value[place] += 1e-7
            slopes[name][place] = cross_entropy(scores(), classes) - cross_entropy(before, classes)
            value[place] -= 1e-7
    weights = {name: value - 0.5 * slopes[name] / 1e-7 for name, value in weights.items()}
    change = scores() - before

    here.compile("--shape=x=1x2x8x8", "--train=all", "--batch=2", "--devices=cpu")
    for kernels in KERNELS:
        trained = take_steps(here.path / "m.pipit", pictures, classes, 0.5, kernels)
        assert trained.losses[0] == pytest.approx(cross_entropy(before, classes), 1e-5)
        error = scores_of(trained.file, pictures) - before - change
        assert np.abs(error).max() < 1e-3 * np.abs(change).max(), kernels
