"""Makes a QDQ model of a random graph."""

import random

import numpy as np
import onnx
from onnx import helper, numpy_helper

COARSEST_STEP = 0.05


def are_near_ties(got: np.ndarray, expected: np.ndarray) -> bool:
    """A value midway between two steps may take either, and in a small output that is a lot."""
    gaps = np.abs(got.astype(float) - expected)
    return bool(gaps.max(initial=0) <= 2 * COARSEST_STEP and (gaps > 1e-4).sum() <= gaps.size / 6)


def with_roundings(model: onnx.ModelProto, seed: int) -> onnx.ModelProto:
    """Most real tensors get one of a few grids, and the weights of products their own."""
    draw = random.Random(seed)
    graph = model.graph
    inferred = onnx.shape_inference.infer_shapes(model).graph
    values = [*inferred.input, *inferred.value_info, *inferred.output]
    reals = {v.name for v in values if v.type.tensor_type.elem_type == onnx.TensorProto.FLOAT}
    for index in range(5):
        zero = draw.choice([np.uint8(draw.randint(80, 170)), np.int8(draw.randint(-40, 40))])
        scale = np.array(draw.uniform(0.02, COARSEST_STEP), np.float32)
        graph.initializer.append(numpy_helper.from_array(scale, f"scale{index}"))
        graph.initializer.append(numpy_helper.from_array(np.array(zero), f"zero{index}"))

    weights = {
        n.input[1] for n in graph.node if n.op_type in ("Conv", "ConvTranspose", "MatMul", "Gemm")
    }
    for tensor in graph.initializer:
        if tensor.name in weights and (value := numpy_helper.to_array(tensor)).any():
            step = np.abs(value).max() / 127
            tensor.CopyFrom(numpy_helper.from_array(np.rint(value / step) * step, tensor.name))

    nodes: list[onnx.NodeProto] = []
    renamed: dict[str, str] = {}

    def round_some(names: list[str]) -> None:
        for name in names:
            if name in reals and draw.random() < 0.85:
                grid = [
                    f"{part}{index}" for index in [draw.randrange(5)] for part in ("scale", "zero")
                ]
                renamed[name] = f"{name}_rounded"
                nodes.append(helper.make_node("QuantizeLinear", [name, *grid], [f"{name}_q"]))
                nodes.append(
                    helper.make_node("DequantizeLinear", [f"{name}_q", *grid], [renamed[name]])
                )

    round_some([value.name for value in graph.input])
    for node in graph.node:
        node.input[:] = [renamed.get(name, name) for name in node.input]
        nodes.append(node)
        round_some(list(node.output))
    for value in graph.output:
        value.name = renamed.get(value.name, value.name)
    rounded = helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer)
    return helper.make_model(rounded, opset_imports=model.opset_import, ir_version=model.ir_version)
