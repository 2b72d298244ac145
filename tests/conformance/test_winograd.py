"""The rounding error of Winograd's algorithm, which decides how deep a network can be verified."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from tests.conformance.runner import Runner, Target, error_of

CHANNELS = 64


@pytest.mark.parametrize(
    ("side", "later_layers"),
    [(16, 0), (48, 80)],
    ids=["a small image takes F(4)", "so does an early layer of a very deep network"],
)
def test_a_convolution_has_the_error_of_the_best_points_of_f4(side, later_layers):
    """F(4) on the usual points has about 1.3e-6, and F(6) 2.7e-6. The later layers are exact."""
    numbers = np.random.default_rng(0)
    nodes = "c0 = Conv<pads = [1, 1, 1, 1]>(x, w)" + "".join(
        f" r{i} = Relu(c{i}) c{i + 1} = Conv(r{i}, identity)" for i in range(later_layers)
    )
    shape = [1, CHANNELS, side, side]
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": 20]> g (float{shape} x) => (float[] y)'
        f" {{ {nodes} y = Relu(c{later_layers}) }}"
    )
    constants = {
        "w": numbers.standard_normal((CHANNELS, CHANNELS, 3, 3), np.float32),
        "identity": np.eye(CHANNELS, dtype=np.float32)[..., None, None],
    }
    model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in constants.items())
    feed = {"x": numbers.standard_normal(shape, np.float32)}
    with Runner([Target("simd"), Target("reference")]) as runner:
        (got,), (exact,) = runner.run(model.SerializeToString(), feed).values()
    assert error_of(got, exact) < 1e-6
