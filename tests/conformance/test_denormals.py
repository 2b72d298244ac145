"""A denormal constant keeps its value, wherever it stands, on every kernel library."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

# Large enough to be shared among threads, and for the exception for dead channels to apply.
SHAPE = (1, 32, 48, 48)
TINY = np.float32(1e-39)
E = float(TINY)
CONSTANTS = {
    "e": TINY,
    "one": np.float32(1),
    "huge": np.float32(1e30),
    "some": np.where(np.arange(48) % 2, TINY, 1).astype(np.float32),
    "ones": np.ones(48, np.float32),
    "half": np.full(48, 0.5, np.float32),
    "matrix": np.eye(48, dtype=np.float32) * TINY,
    "identity": np.eye(48, dtype=np.float32),
    "filter": np.eye(32, dtype=np.float32)[..., None, None] * np.pad(np.float32([[1e-38]]), 1),
    "channels": np.eye(32, dtype=np.float32)[..., None, None],
    "biases": np.where(np.arange(32) % 2, TINY, 1).astype(np.float32),
    "f64": np.float64(1e-310),
}
NUMBERS = np.random.default_rng(0).uniform(1, 2, SHAPE)

# Each is a graph from x to y, the factor of x, and y as a function of x in float64.
GRAPHS = {
    "bound": ("d = Max(x, e) y = Div(x, d)", 0, lambda x: x),
    "clip": ("d = Clip(x, e, one) y = Log(d)", 0, lambda x: np.log(x + E)),
    "addend": ("d = Add(x, e) y = Sqrt(d)", 0, lambda x: np.sqrt(x + E)),
    "some addends": ("d = Add(x, some) y = Log(d)", 0, lambda x: np.log(x + CONSTANTS["some"])),
    "factor": ("y = Mul(x, e)", 1e38, lambda x: x * E),
    "some factors": ("y = Mul(x, some)", 1e30, lambda x: x * CONSTANTS["some"]),
    "divisor": ("y = Div(x, e)", 1e-30, lambda x: x / E),
    "dividend": ("y = Div(e, x)", 1e-30, lambda x: E / x),
    "alpha": ("y = LeakyRelu<alpha = 1e-39>(x)", -1e38, lambda x: x * E),
    "comparison": ("c = Less(x, e) y = Cast<to = 1>(c)", 0, lambda x: x + 1),
    "choice": ("c = Less(x, one) d = Where(c, e, x) y = Mul(d, huge)", 0, lambda x: x + E * 1e30),
    "later step": (
        "d = Max(x, e) p = MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(d) y = Div(d, p)",
        0,
        lambda x: x + 1,
    ),
    "epsilon": ("y = LayerNormalization<epsilon = 1e-39>(x, ones, half)", 0, lambda x: x + 0.5),
    "matrix": ("y = MatMul(x, matrix)", 1e38, lambda x: x * E),
    "filter": ("y = Conv<pads = [1, 1, 1, 1]>(x, filter)", 1e30, lambda x: x * 1e-38),
    "bias": ("p = MatMul(x, identity) d = Add(p, e) y = Log(d)", 0, lambda x: np.log(x + E)),
    "some biases": (
        "p = MatMul(x, identity) d = Add(p, some) y = Log(d)",
        0,
        lambda x: np.log(x + CONSTANTS["some"]),
    ),
    "biases of live channels": (
        "c = Conv(x, channels, biases) y = Log(c)",
        0,
        lambda x: np.log(x + CONSTANTS["biases"][:, None, None]),
    ),
    "table": (
        "i = Cast<to = 7>(x) d = Gather(some, i) y = Log(d)",
        0.75,
        lambda x: np.log(CONSTANTS["some"][x.astype(int)]),
    ),
    "scale of a layer": ("p = MatMul(x, identity) y = Mul(p, e)", 1e38, lambda x: x * E),
    "divisor of a layer": ("p = MatMul(x, identity) y = Div(p, e)", 1e-30, lambda x: x / E),
    "folded": ("f = Mul(e, huge) y = Mul(x, f)", 1, lambda x: x * E * 1e30),
    "folded to a denormal": (
        "r = Div(one, huge) s = Sqrt(r) t = Sqrt(s) f = Mul(r, t) g = Mul(f, half) h = Mul(g, half)"
        " y = Mul(x, h)",
        1e38,
        lambda x: x * 1e-30**1.25 / 4,
    ),
    "double": (
        "w = Cast<to = 11>(x) d = Max(w, f64) l = Log(d) y = Cast<to = 1>(l)",
        0,
        lambda x: np.log(x + 1e-310),
    ),
}


def model_of(nodes, shape, constants):
    header = '<ir_version: 10, opset_import: ["": 20]>'
    text = nodes.replace("1e-39", "0.25")  # the parser refuses a denormal
    model = onnx.parser.parse_model(
        f"{header} g (float{list(shape)} x) => (float[] y) {{ {text} }}"
    )
    for node in model.graph.node:
        for attribute in node.attribute:
            if attribute.f == 0.25:
                attribute.f = E
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()
    )
    return model.SerializeToString()


@pytest.mark.parametrize("name", GRAPHS)
def test_a_denormal_constant_is_not_flushed(runner, name):
    nodes, factor, function = GRAPHS[name]
    x = (NUMBERS * factor).astype(np.float32)
    for target, (y,) in runner.run(model_of(nodes, SHAPE, CONSTANTS), {"x": x}).items():
        # A denormal has few bits, and fewer still after Winograd's transform of a filter.
        np.testing.assert_allclose(y, function(x.astype(np.float64)), 1e-3, err_msg=str(target))


def test_a_tiny_model_keeps_even_a_denormal_among_ordinary_weights(runner):
    model = model_of("y = MatMul(x, w)", (1, 2), {"w": np.diag([np.float32(1), TINY])})
    for (y,) in runner.run(model, {"x": np.array([[1, 1e38]], np.float32)}).values():
        np.testing.assert_allclose(y, [[1, E * 1e38]], 1e-6)


def test_dead_channels_leave_a_run_flushing(runner):
    """Flushing is what keeps the speed, and it shows in a result that would be denormal."""
    live = np.arange(32) % 2 == 0
    weights = np.diag(np.where(live, 0.25, TINY)).astype(np.float32)[..., None, None]
    bias = np.where(live, 1, TINY).astype(np.float32)
    model = model_of("y = Conv(x, w, b)", SHAPE, {"w": weights, "b": bias})
    for (y,) in runner.run(model, {"x": np.ones(SHAPE, np.float32)}).values():
        assert y[0, :4, 0, 0].tolist() == [1.25, 0, 1.25, 0]
