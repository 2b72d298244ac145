"""Small models with the heads of real ones, whose last layers give chosen values."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx

from tests.vision.decoding import cells

SIDE = 64
PLACES, STRIDES = cells(SIDE, SIDE)
CELLS = len(PLACES)


def save_head(
    path: Path,
    nodes: str,
    layers: dict[str, Any],
    constants: dict[str, Any] | None = None,
    outputs: str = "float[] y",
    metadata: dict[str, str] | None = None,
    side: int = SIDE,
) -> None:
    """Each of `layers` is the result of a layer with zero weights, which `nodes` go on from."""
    tensors = {name: np.asarray(value) for name, value in (constants or {}).items()}
    text = "pooled = GlobalAveragePool(x) features = Flatten(pooled) "
    for name, value in layers.items():
        bias = np.asarray(value, np.float32)
        tensors[f"{name}_weights"] = np.zeros((3, bias.size), np.float32)
        tensors[f"{name}_bias"] = bias.ravel()
        tensors[f"{name}_shape"] = np.array([1, *bias.shape])
        text += f"{name}_flat = Gemm(features, {name}_weights, {name}_bias) "
        text += f"{name} = Reshape({name}_flat, {name}_shape) "
    model = onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["": 20]> '
        f"g (float[1,3,{side},{side}] x) => ({outputs}) {{ {text} {nodes} }}"
    )
    for name, tensor in tensors.items():
        narrow = tensor.astype(np.float32) if tensor.dtype == np.float64 else tensor
        model.graph.initializer.append(onnx.numpy_helper.from_array(narrow, name))
    onnx.helper.set_model_props(model, metadata or {})
    onnx.save(model, path)


def logit(probability: Any) -> Any:
    return np.log(probability / (1 - np.asarray(probability)))
