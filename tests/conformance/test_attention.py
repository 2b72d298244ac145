"""Attention's masks, against the specification written out in NumPy."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from tests.conformance.runner import error_of

BATCH, HEADS, QUERIES, KEYS, FEATURES = 2, 4, 5, 7, 8
ROWS, COLUMNS = np.arange(QUERIES)[:, None], np.arange(KEYS)
OUTPUTS = ["y", "", "", "probabilities"]


def attend(runner, opset, allowed, extra, constants=(), dtype=np.float32, **attributes):
    """Checks a node with the `extra` inputs, whose queries should see the `allowed` keys."""
    numbers = np.random.default_rng(0)
    q = numbers.standard_normal((BATCH, HEADS, QUERIES, FEATURES), np.float32)
    k, v = numbers.standard_normal((2, BATCH, HEADS // 2, KEYS, FEATURES), np.float32)
    q, k, v = (x.astype(dtype) for x in (q, k, v))
    real = helper.np_dtype_to_tensor_dtype(q.dtype)
    feed = {"q": q, "k": k, "v": v} | extra
    order = ["q", "k", "v", "mask", "past_key", "past_value", "counts"][: 7 if opset > 23 else 6]
    inputs = [name if name in feed else "" for name in order]
    graph = helper.make_graph(
        [helper.make_node("Attention", inputs, OUTPUTS, qk_matmul_output_mode=3, **attributes)],
        "attention",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feed.items()
        ],
        [helper.make_tensor_value_info(name, real, None) for name in OUTPUTS if name],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])

    weights = np.exp(q @ k.repeat(2, 1).swapaxes(2, 3) / FEATURES**0.5) * allowed
    probabilities = (weights / np.maximum(weights.sum(-1, keepdims=True), 1e-30)).astype(dtype)
    for y, got in runner.run(model.SerializeToString(), feed, constants).values():
        assert error_of(y, probabilities @ v.repeat(2, 1)) < 1e-5
        assert error_of(got, probabilities) < 1e-5


@pytest.mark.parametrize("opset", [23, 24, 29])
@pytest.mark.parametrize("kind", ["bool", "float"])
@pytest.mark.parametrize("is_causal", [0, 1])
@pytest.mark.parametrize("constants", [(), ("mask",)], ids=["given", "constant"])
def test_a_query_without_keys_gives_zeros(runner, opset, kind, is_causal, constants):
    # Row 3 has no key, and row 0 none that is not in its future.
    allowed = (ROWS != 3) & (COLUMNS != 0)
    mask = allowed if kind == "bool" else np.where(allowed, 0, -np.inf).astype(np.float32)
    if is_causal:
        allowed = allowed & (COLUMNS <= ROWS)
    attend(runner, opset, allowed, {"mask": mask}, constants, is_causal=is_causal)


@pytest.mark.parametrize("is_causal", [0, 1])
@pytest.mark.parametrize("counts", [[0, 7], [3, 6]])
def test_the_queries_end_the_valid_keys_of_a_padded_cache(runner, is_causal, counts):
    valid = np.reshape(counts, (BATCH, 1, 1, 1))
    last_key = ROWS + valid - QUERIES if is_causal else valid - 1
    allowed = last_key >= COLUMNS
    attend(runner, 24, allowed, {"counts": np.array(counts)}, is_causal=is_causal)


def test_a_sliding_window(runner):
    allowed = (COLUMNS >= ROWS - 1) & (COLUMNS <= ROWS + 2)
    attend(runner, 25, allowed, {}, left_window_size=1, right_window_size=2)


@pytest.mark.parametrize("kind", ["bool", "float"])
def test_f64_with_a_softmax_in_f32(runner, kind):
    allowed = (ROWS != 3) & (COLUMNS != 0)
    extra = {"mask": allowed if kind == "bool" else np.where(allowed, 0, -np.inf)}
    attributes = {"is_causal": 1, "softmax_precision": TensorProto.FLOAT}
    attend(runner, 24, allowed & (COLUMNS <= ROWS), extra, dtype=np.float64, **attributes)
