"""Exports pretrained models with both of PyTorch's exporters, and compares Pipit with PyTorch."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import timm
import torch
import transformers
from huggingface_hub import hf_hub_download

from tests.conformance.random_graphs import TOLERANCE, run_onnxruntime, worst_error
from tests.conformance.runner import BIN

FOLDER = BIN.parent / "hub"
Feed = dict[str, np.ndarray]


class Outputs(torch.nn.Module):
    """Some of a transformers model's outputs, as a tuple."""

    def __init__(self, model: torch.nn.Module, *names: str) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        result = self.model(x)
        return tuple(result[name] for name in self.names)


def from_timm(name: str) -> torch.nn.Module:
    return timm.create_model(f"hf-hub:{name}", pretrained=True)


def from_transformers(kind: str, *outputs: str) -> Callable[[str], torch.nn.Module]:
    return lambda name: Outputs(getattr(transformers, kind).from_pretrained(name), *outputs)


VISION_MODELS = {
    "timm/resnet18.a1_in1k": (from_timm, 224, 224),
    "timm/resnet50.a1_in1k": (from_timm, 224, 224),
    "google/vit-base-patch16-224": (
        from_transformers("ViTForImageClassification", "logits"),
        224,
        224,
    ),
    "facebook/dinov2-small": (from_transformers("Dinov2Model", "last_hidden_state"), 224, 224),
    "facebook/detr-resnet-50": (
        from_transformers("DetrForObjectDetection", "logits", "pred_boxes"),
        480,
        640,
    ),
}
TEXT_MODEL = "Xenova/all-MiniLM-L6-v2"


def check(label: str, model: Path, feed: Feed, expected: list[np.ndarray]) -> bool:
    files = [FOLDER / f"input_{index}.npy" for index in range(len(feed))]
    for file, value in zip(files, feed.values(), strict=True):
        np.save(file, value)
    shapes = [f"--shape={name}={'x'.join(map(str, value.shape))}" for name, value in feed.items()]
    compiled = FOLDER / "model.pipit"
    start = time.perf_counter()
    subprocess.run(
        [BIN / "pipit", "compile", model, "-o", compiled, *shapes],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    seconds = time.perf_counter() - start
    subprocess.run([BIN / "pipit", "run", compiled, *files, "-o", FOLDER], check=True)
    error = worst_error(
        [np.load(FOLDER / f"output_{i}.npy") for i in range(len(expected))], expected
    )
    verdict = "ok  " if error <= TOLERANCE else "FAIL"
    print(
        f"{verdict} {label}: error {error:.1e}, compiled in {seconds:.2f} s",
        flush=True,
    )
    return error <= TOLERANCE


def check_vision(name: str) -> list[bool]:
    load, height, width = VISION_MODELS[name]
    network = load(name).eval()
    x = torch.randn(1, 3, height, width, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        result = network(x)
    expected = [y.numpy() for y in (result if isinstance(result, tuple) else [result])]
    passes = []
    for exporter in ("torchscript", "dynamo"):
        model = FOLDER / f"{name.partition('/')[2]}.{exporter}.onnx"
        if not model.exists():
            torch.onnx.export(
                network, (x,), model, input_names=["x"], dynamo=exporter == "dynamo", verbose=False
            )
        passes.append(check(f"{name} ({exporter})", model, {"x": x.numpy()}, expected))
    return passes


def check_text(name: str) -> list[bool]:
    """Its source is an ONNX file, so ONNX Runtime gives the answer. One sentence is padded."""
    model = Path(hf_hub_download(name, "onnx/model.onnx"))
    tokens = np.random.default_rng(0).integers(1000, 20000, (2, 32))
    mask = (np.arange(32) < np.array([[32], [11]])).astype(np.int64)
    feed = {"input_ids": tokens, "attention_mask": mask, "token_type_ids": np.zeros_like(tokens)}
    return [check(name, model, feed, run_onnxruntime(model.read_bytes(), feed))]


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev hub-check", description=__doc__)
    parser.add_argument("models", nargs="*", default=[*VISION_MODELS, TEXT_MODEL])
    FOLDER.mkdir(exist_ok=True)
    passes = []
    for name in parser.parse_args().models:
        passes += check_text(name) if name == TEXT_MODEL else check_vision(name)
    print(f"{sum(passes)} passed, {len(passes) - sum(passes)} failed")
    return 0 if all(passes) else 1


if __name__ == "__main__":
    sys.exit(main())
