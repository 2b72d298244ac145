"""Rules of the ONNX specification that its backend suite has no case for."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

COMPILE = ("compile", "m.onnx", "-o", "m.pipit")
X = np.array([-2, -0.5, 0.5, 2], np.float32)


def save(here, model):
    onnx.save(model, here.path / "m.onnx")


def result_of(here, *inputs):
    here.compile()
    return here.run(*inputs)[0]


@pytest.mark.parametrize("indices", [[1, 6], [[0, 1], [1, 2]]], ids=["counted", "coordinates"])
@pytest.mark.parametrize("home", ["initializer", "attribute"])
def test_sparse_tensors(here, indices, home):
    model = here.model("(float[4] x) => (float[] y) { y = Mul(x, w) }")
    values = numpy_helper.from_array(np.array([3, 5], np.float32), "w")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(indices)), [2, 4])
    if home == "initializer":
        model.graph.sparse_initializer.append(sparse)
    else:
        model.graph.node.append(helper.make_node("Constant", [], ["w"], sparse_value=sparse))
    save(here, model)
    np.testing.assert_array_equal(result_of(here, X), X * [[0, 3, 0, 0], [0, 0, 5, 0]])


def test_a_sparse_index_lies_inside_its_tensor(here):
    model = here.model("(float[4] x) => (float[] y) { y = Mul(x, w) }")
    values, indices = numpy_helper.from_array(X[:1], "w"), numpy_helper.from_array(np.array([4]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [4]))
    save(here, model)
    assert "index 4 is outside" in here.fail(*COMPILE)


@pytest.mark.parametrize(
    "data", [{"raw_data": bytes([0, 1, 2, 255])}, {"int32_data": [0, 1, 2, 256]}]
)
def test_any_boolean_but_zero_is_true(here, data):
    model = here.model("(bool[4] x) => (bool[] y) { y = And(x, w) }")
    model.graph.initializer.add(name="w", data_type=onnx.TensorProto.BOOL, dims=[4], **data)
    save(here, model)
    truths = np.array([1, 2, 1, 1], np.uint8).view(bool)
    assert result_of(here, truths).view(np.uint8).tolist() == [0, 1, 1, 1]


def test_the_highest_opset_of_a_domain_holds(here):
    model = here.model("(float[1,2,2] x) => (float[] y) { y = Softmax(x) }", opset=11)
    model.opset_import.append(helper.make_opsetid("ai.onnx", 13))
    save(here, model)
    np.testing.assert_allclose(result_of(here, np.zeros((1, 2, 2), np.float32)), 0.5, rtol=1e-6)


FUNCTION = '<domain: "com.microsoft", opset_import: ["": 20]> F'


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        ("(float[1] x, float[1] x) => (float[] y) { y = Neg(x) }", 'two inputs are named "x"'),
        ("() => (float[] y) <float w = {1}, float w = {2}> { y = Neg(w) }", "two initializers"),
        ("(float[1] x) => (float[] w) <float w = {1}> { w = Neg(x) }", 'makes tensor "w", which'),
        ("(float[1] x, float[1] z) => (float[] z) { z = Neg(x) }", 'makes tensor "z", which'),
        ("(float[1] x) => (float[] y) { y = Elu<alpha = 1.0, alpha = 2.0>(x) }", "given twice"),
        (
            f"""(float[1] x) => (float[] y) {{ y = com.microsoft.F(x) }}
            {FUNCTION} (v) => (r) {{ r = Neg(v) }} {FUNCTION} (v) => (r) {{ r = Abs(v) }}""",
            'two functions are named "F"',
        ),
        (
            f"""(float[1] x, float[1] z) => (float[] y) {{ y = com.microsoft.F(x, z) }}
            {FUNCTION} (v, v) => (r) {{ r = Neg(v) }}""",
            'two of its inputs are named "v"',
        ),
    ],
)
def test_a_name_has_one_meaning(here, graph, cause):
    here.model(graph)
    assert cause in here.fail(*COMPILE)


def test_an_initializer_may_be_repeated_as_it_is(here):
    here.model("(float[4] x) => (float[] y) <float w = {2}, float w = {2}> { y = Mul(x, w) }")
    np.testing.assert_array_equal(result_of(here, X), 2 * X)


@pytest.mark.parametrize(
    ("opset", "nodes", "expected"),
    [
        (20, "y = Celu<alpha = -2.0>(x)", np.maximum(X, 0) + np.minimum(-2 * np.expm1(X / -2), 0)),
        (20, "y = BatchNormalization<epsilon = 0.0>(x, w, w, w, w)", (X - 4) * 2 + 4),
        (
            9,
            'y, "", "", "", "" = BatchNormalization<epsilon = 0.0>(x, w, w, w, w)',
            (X - 4) * 2 + 4,
        ),
        (10, "y = Clip<min = -1.0>(x)", np.maximum(X, -1)),
    ],
)
def test_rare_forms_of_ops(here, opset, nodes, expected):
    here.model(f"(float[4] x) => (float[] y) <float[1] w = {{4}}> {{ {nodes} }}", opset)
    np.testing.assert_allclose(result_of(here, X), expected, rtol=1e-5)


def test_a_range_may_be_longer_than_its_type_can_count(here):
    bounds = {"a": -2 * 10**9, "b": 2 * 10**9, "c": 10**9}
    here.model(
        "(int32 x) => (int32[] y) { r = Range(a, b, c) y = Add(r, x) }",
        **{name: np.array(value, np.int32) for name, value in bounds.items()},
    )
    assert result_of(here, np.int32(0)).tolist() == list(range(*bounds.values()))


@pytest.mark.parametrize(
    ("opset", "nodes", "cause"),
    [
        (10, "y = Clip(x, w)", "input 1 is not supported"),
        (20, "y = EyeLike(x)", "takes a matrix"),
        (20, "y = Gather(x, w)", "indices are integers"),
        (20, "y = BitShift(x, x)", "direction is missing"),
        (20, "y = Range(w, w, w)", "step is 0"),
        (20, 'y = Einsum<equation = "0...->...">(x)', "labels are letters"),
        (20, "y = DequantizeLinear(x, w, w)", "dequantizing f32"),
        (20, "y = RNN(x, x, x)", "for 2 directions, not 1"),
    ],
)
def test_what_the_specification_forbids_is_not_guessed_at(here, opset, nodes, cause):
    here.model(f"(float[2,2,2] x) => (float[] y) <float w = {{0}}> {{ {nodes} }}", opset)
    assert cause in here.fail(*COMPILE)


@pytest.mark.parametrize(
    ("opset", "attributes", "alpha", "beta"),
    [
        (28, "", 25 / 46, 21 / 46),
        (29, "", 0.54, 0.46),
        (29, "<alpha = 0.7, beta = 0.2>", 0.7, 0.2),
    ],
)
def test_a_window_has_the_coefficients_of_its_opset(here, opset, attributes, alpha, beta):
    nodes = f"w = HammingWindow{attributes}(n) y = Mul(x, w)"
    here.model(f"(float[4] x) => (float[] y) <int64 n = {{4}}> {{ {nodes} }}", opset=opset)
    window = alpha - beta * np.cos(np.pi / 2 * np.arange(4))
    np.testing.assert_allclose(result_of(here, X), X * window, rtol=1e-6)


def test_no_function_body_serves_an_opset_that_onnx_does_not_define(here):
    newest = onnx.defs.onnx_opset_version()
    graph = "(float[4] x) => (float[] y) { y = MeanVarianceNormalization<axes = [0]>(x) }"
    here.model(graph, opset=newest + 1)
    assert f"export the model with opset {newest} or lower" in here.fail(*COMPILE)
    here.model(graph, opset=newest)
    np.testing.assert_allclose(result_of(here, X), (X - X.mean()) / X.std(), rtol=1e-5)


@pytest.mark.parametrize("domain", ["ai.onnx", "ai.onnx.ml", "com.microsoft"])
def test_an_unknown_opset_of_any_domain_is_refused(here, domain):
    model = here.model("(float[4] x) => (float[] y) { y = Relu(x) }")
    model.opset_import.append(helper.make_opsetid(domain, 30))
    save(here, model)
    assert "export the model with opset" in here.fail(*COMPILE)
