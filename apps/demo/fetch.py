"""Puts a pretrained ResNet-18 as ONNX, its labels and a photo of a cat into a folder.

The hub has this model's weights but no ONNX file. Writing the graph here saves a first-time user
from installing PyTorch to export it.
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import helper, numpy_helper
from PIL import Image
from safetensors.numpy import load_file
from skimage import data

MODEL = "timm/resnet18.a1_in1k"
# timm's own configuration lists no class names.
LABELS = "microsoft/resnet-50"


class ResNet:
    def __init__(self, weights: dict[str, np.ndarray]) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []

    def add(self, op: str, name: str, inputs: list[str], **attributes: int | list[int]) -> str:
        node = helper.make_node(op, inputs, [name], name)
        node.attribute.extend(helper.make_attribute(*item) for item in attributes.items())
        self.nodes.append(node)
        return name

    def convolve(self, x: str, conv: str, norm: str, stride: int) -> str:
        pad = self.weights[f"{conv}.weight"].shape[-1] // 2
        x = self.add("Conv", conv, [x, f"{conv}.weight"], strides=[stride] * 2, pads=[pad] * 4)
        statistics = [
            f"{norm}.{part}" for part in ("weight", "bias", "running_mean", "running_var")
        ]
        return self.add("BatchNormalization", norm, [x, *statistics])

    def block(self, x: str, name: str) -> str:
        stride = 2 if f"{name}.downsample.0.weight" in self.weights else 1
        y = self.convolve(x, f"{name}.conv1", f"{name}.bn1", stride)
        y = self.convolve(self.add("Relu", f"{name}.act1", [y]), f"{name}.conv2", f"{name}.bn2", 1)
        if stride > 1:
            x = self.convolve(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return self.add("Relu", f"{name}.act2", [self.add("Add", f"{name}.add", [y, x])])

    def build(self) -> onnx.ModelProto:
        x = self.add("Relu", "act1", [self.convolve("image", "conv1", "bn1", 2)])
        x = self.add("MaxPool", "maxpool", [x], kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        for layer in range(1, 5):
            x = self.block(self.block(x, f"layer{layer}.0"), f"layer{layer}.1")
        x = self.add("Flatten", "features", [self.add("GlobalAveragePool", "pool", [x])])
        self.add("Gemm", "logits", [x, "fc.weight", "fc.bias"], transB=1)
        used = sorted({name for node in self.nodes for name in node.input} & self.weights.keys())
        graph = helper.make_graph(
            self.nodes,
            "resnet18",
            [helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 3, 224, 224])],
            [helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, [1, 1000])],
            [numpy_helper.from_array(self.weights[name], name) for name in used],
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def fetch(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    names = json.loads(Path(hf_hub_download(LABELS, "config.json")).read_text())["id2label"]
    (folder / "labels.txt").write_text("".join(f"{names[str(i)]}\n" for i in range(len(names))))
    # CC0, by Stefan van der Walt.
    Image.fromarray(data.chelsea()).save(folder / "cat.png")
    weights = load_file(hf_hub_download(MODEL, "model.safetensors"))
    onnx.save(ResNet(weights).build(), folder / "resnet18.onnx")


if __name__ == "__main__":
    fetch(Path(sys.argv[1]))
