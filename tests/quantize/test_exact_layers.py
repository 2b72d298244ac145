"""Single quantized layers against integer arithmetic in NumPy."""

import numpy as np
import onnx
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from tests.conformance.runner import Runner


@pytest.fixture(scope="module")
def runner():
    with Runner() as shared:
        yield shared


def run(runner, op, feed, constants, **attributes):
    """`constants` follow the inputs in `feed`."""
    names = [*feed, *(f"c{index}" for index in range(len(constants)))]
    domain, _, name = op.rpartition(".")
    node = onnx.helper.make_node(name, names, ["y"], domain=domain, **attributes)
    kind = onnx.helper.np_dtype_to_tensor_dtype
    graph = onnx.helper.make_graph(
        [node],
        "g",
        [onnx.helper.make_tensor_value_info(k, kind(v.dtype), v.shape) for k, v in feed.items()],
        [onnx.helper.make_empty_tensor_value_info("y")],
        [
            onnx.numpy_helper.from_array(np.asarray(v), k)
            for k, v in zip(names[len(feed) :], constants, strict=True)
        ],
    )
    imports = [onnx.helper.make_opsetid("", 21), onnx.helper.make_opsetid("com.microsoft", 1)]
    model = onnx.helper.make_model(graph, opset_imports=imports).SerializeToString()
    return [outputs[0] for outputs in runner.run(model, feed).values()]


def draw(random, dtype, shape=()):
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def convolve(x, w, groups):
    """Exactly, with a padding of 1."""
    windows = sliding_window_view(np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), (2, 3))
    parts = zip(np.split(windows, groups, 1), np.split(w, groups), strict=True)
    return np.concatenate([np.einsum("nchwij,ocij->nohw", a, b) for a, b in parts], 1)


def assert_within_a_step(results, steps, zero_point):
    limits = np.iinfo(zero_point.dtype)
    exact = np.clip(np.rint(steps) + zero_point, limits.min, limits.max)
    assert len(np.unique(exact)) > 20
    for got in results:
        assert got.dtype == zero_point.dtype
        assert np.abs(got - exact).max() <= 1
        assert (got != exact).mean() < 0.002


@pytest.mark.parametrize("activations", [np.uint8, np.int8])
@pytest.mark.parametrize("weights", [np.int8, np.uint8])
@pytest.mark.parametrize("groups", [1, 2, 24])
def test_convolution(runner, activations, weights, groups):
    random = np.random.default_rng(groups)
    x, w = (
        draw(random, activations, (1, 24, 9, 11)),
        draw(random, weights, (24, 24 // groups, 3, 3)),
    )
    x_zero, y_zero = draw(random, activations), draw(random, activations)
    w_zero = np.zeros(24, weights) if weights == np.int8 else draw(random, weights, 24)
    w_scale, bias = random.uniform(0.5, 1, 24).astype(np.float32), random.integers(-9999, 9999, 24)
    sums = convolve(x.astype(int) - x_zero, w.astype(int) - w_zero[:, None, None, None], groups)
    window = {"pads": [1] * 4, "group": groups}
    for got in run(runner, "ConvInteger", {"x": x}, [w, x_zero, w_zero], **window):
        np.testing.assert_array_equal(got, sums)

    x_scale, y_scale = np.float32(0.02), np.float32(sums.std() * 0.02 / 60)
    constants = [x_scale, x_zero, w, w_scale, w_zero, y_scale, y_zero, bias.astype(np.int32)]
    steps = (sums + bias[:, None, None]) * (w_scale.astype(float) * x_scale / y_scale)[
        :, None, None
    ]
    assert_within_a_step(run(runner, "QLinearConv", {"x": x}, constants, **window), steps, y_zero)


def test_the_largest_sums_are_exact(runner):
    x, w = np.full((2, 4099), 255, np.uint8), np.full((4099, 17), -127, np.int8)
    for got in run(runner, "MatMulInteger", {"x": x}, [w]):
        np.testing.assert_array_equal(got, x.astype(int) @ w)
    one, zero = np.float32(1), np.uint8(0)
    constants = [one, zero, w, one, np.int8(0), np.float32(255 * 4099), np.uint8(200)]
    for got in run(runner, "QLinearMatMul", {"x": x}, constants):
        assert (got == 200 - 127).all()


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize(
    ("op", "function", "attributes"),
    [
        ("Add", np.add, {}),
        ("Mul", np.multiply, {}),
        ("Sigmoid", sigmoid, {}),
        ("LeakyRelu", lambda x: np.where(x < 0, 0.1 * x, x), {"alpha": 0.1}),
        ("Softmax", softmax, {"axis": -1, "opset": 13}),
        ("GlobalAveragePool", lambda x: x.mean((2, 3), keepdims=True), {}),
        ("GlobalAveragePool", lambda x: x.mean((1, 2), keepdims=True), {"channels_last": 1}),
        ("AveragePool", lambda x: x.mean(3, keepdims=True), {"kernel_shape": [1, 41]}),
    ],
)
def test_microsoft_ops(runner, dtype, op, function, attributes):
    random = np.random.default_rng(0)
    count = 2 if op in ("Add", "Mul") else 1
    operands = [
        (draw(random, dtype, (9, 40, 3, 41)), np.float32(0.013 + 0.004 * i), draw(random, dtype))
        for i in range(count)
    ]
    real = function(*((x.astype(float) - zero) * scale for x, scale, zero in operands))
    scale, zero = np.float32(np.abs(real).max() / 127), dtype(np.iinfo(dtype).min + 128)
    first, *constants = [*(part for operand in operands for part in operand), scale, zero]
    results = run(runner, f"com.microsoft.QLinear{op}", {"x": first}, constants, **attributes)
    assert_within_a_step(results, real / scale, zero)
