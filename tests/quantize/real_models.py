"""Checks calibration at its default settings on real models, and ONNX Runtime's quantized files."""

import gzip
import json
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization
from PIL import Image

from tests.benchmarks.engines import CORPUS, call
from tests.benchmarks.qdq import quantize
from tests.camera.real_models import MEDIA, camera
from tests.conformance.runner import BIN, Runner, error_of
from tests.conformance.verdicts import Verdict, run_checks

RESNET = BIN.parent / "demo" / "resnet18.onnx"


def read_mnist() -> tuple[np.ndarray, np.ndarray]:
    images, labels = (
        np.frombuffer(gzip.decompress((CORPUS / "data" / name).read_bytes()), np.uint8)
        for name in ("t10k-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz")
    )
    return images[16:].reshape(-1, 1, 28, 28).astype(np.float32) / 255, labels[8:]


def compile_both(model: Path, folder: Path, frames: Path, *flags: object) -> tuple[Path, Path, str]:
    """In f32 and in int8, with the compiler's note."""
    plain, small = folder / "f32.pipit", folder / "int8.pipit"
    command = [BIN / "pipit", "compile", model, "--devices=cpu", *flags, "-o"]
    call(*command, plain)
    lines = call(*command, small, "--precision=int8", "--calibrate", frames).splitlines()
    return (
        plain,
        small,
        "\n     ".join(line for line in lines if "int8 " in line and "note" in line),
    )


def top_classes(model: Path, batches: np.ndarray) -> np.ndarray:
    classes = []
    for batch in batches:
        np.save(model.with_name("batch.npy"), batch)
        call(BIN / "pipit", "run", model, model.with_name("batch.npy"), "-o", model.parent)
        classes.append(np.load(model.with_name("output_0.npy")).argmax(-1))
    return np.concatenate(classes)


def with_batch(source: Path, target: Path, batch: int) -> list[str]:
    """Frees the batch of a model that is written for one picture. Gives the flag for `batch`."""
    model = onnx.load(source)
    del model.graph.value_info[:]
    for port in (model.graph.input[0], model.graph.output[0]):
        port.type.tensor_type.shape.dim[0].dim_param = "batch"
    for tensor in model.graph.initializer:
        if (
            tensor.data_type == onnx.TensorProto.INT64
            and (value := onnx.numpy_helper.to_array(tensor))[0] == 1
        ):
            tensor.CopyFrom(onnx.numpy_helper.from_array(np.r_[-1, value[1:]], tensor.name))
    onnx.save(model, target)
    port = model.graph.input[0]
    extents = "x".join(str(axis.dim_value) for axis in port.type.tensor_type.shape.dim[1:])
    return [f"--shape={port.name}=1x{extents}", f"--shape={port.name}={batch}x{extents}"]


def speed_up(plain: Path, small: Path) -> float:
    def time(model: Path) -> float:
        return json.loads(call(BIN / "pipit", "bench", model, "--json", "--threads=1"))["min_ms"]

    return time(plain) / time(small)


def check_mnist(folder: Path) -> Verdict:
    images, labels = read_mnist()
    np.save(folder / "digits.npy", images[:128])
    shapes = with_batch(CORPUS / "models/mnist.onnx", folder / "mnist.onnx", len(images))
    *models, note = compile_both(folder / "mnist.onnx", folder, folder / "digits.npy", *shapes)
    plain, small = (100 * (top_classes(Path(m), images[None]) == labels).mean() for m in models)
    return plain - small <= 0.2, f"{small:.2f}% right, and {plain:.2f}% in f32\n     {note}"


def random_crops(count: int, seed: int) -> np.ndarray:
    """Normalised for ImageNet."""
    random = np.random.default_rng(seed)
    photos = [Image.open(f).convert("RGB") for f in sorted(MEDIA.iterdir()) if f.suffix != ".mp4"]
    crops = []
    for index in range(count):
        photo = photos[index % len(photos)]
        side = random.uniform(0.3, 1) * min(photo.size)
        x, y = (random.uniform(0, extent - side) for extent in photo.size)
        crops.append(np.asarray(photo.resize((224, 224), box=(x, y, x + side, y + side))))
    pixels = (np.array(crops) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return np.ascontiguousarray(pixels.transpose(0, 3, 1, 2), np.float32)


def check_resnet(folder: Path) -> Verdict:
    seen, unseen = random_crops(64, 0), random_crops(400, 1).reshape(-1, 50, 3, 224, 224)
    np.save(folder / "crops.npy", seen)
    source = folder / "resnet.onnx"
    shapes = with_batch(RESNET, source, 50)
    plain, small, note = compile_both(source, folder, folder / "crops.npy", *shapes)
    name = onnx.load(source).graph.input[0].name
    # As its documentation asks, BatchNorm is folded first.
    quantization.quant_pre_process(source, source, skip_symbolic_shape=True)
    feeds = ({name: crop[None]} for crop in seen)
    peer = onnxruntime.InferenceSession(quantize(source, folder / "peer.onnx", feeds))
    right = top_classes(plain, unseen)
    ours = (top_classes(small, unseen) == right).mean()
    theirs = (
        np.concatenate([peer.run(None, {name: b})[0].argmax(-1) for b in unseen]) == right
    ).mean()
    return ours >= theirs, (
        f"agrees with f32 on {ours:.1%}, and ONNX Runtime's on {theirs:.1%}; "
        f"{speed_up(plain, small):.2f}x as fast\n     {note}"
    )


def overlap(a: list[float], b: list[float]) -> float:
    shared = np.prod(np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0))
    return shared / (
        np.prod(np.subtract(a[2:], a[:2])) + np.prod(np.subtract(b[2:], b[:2])) - shared
    )


def check_yolox(folder: Path) -> Verdict:
    video = MEDIA / "people.mp4"
    source = CORPUS / "models/yolox_nano.onnx"
    plain, small, note = compile_both(source, folder, video, "--preset=yolox")
    wanted, found = (camera("detect", model, video) for model in (plain, small))
    recalled = [
        any(
            box["class"] == other["class"] and overlap(box["box"], other["box"]) >= 0.5
            for other in after["detections"]
        )
        for before, after in zip(wanted, found, strict=True)
        for box in before["detections"]
    ]
    return bool(np.mean(recalled) >= 0.95), (
        f"{np.mean(recalled):.1%} of {len(recalled)} boxes come back; "
        f"{speed_up(plain, small):.2f}x as fast\n     {note}"
    )


def check_forms(folder: Path) -> Verdict:
    """Each way that ONNX Runtime quantizes a network with many kinds of op.

    `verify` holds each layer to one step. The network amplifies such a step, so the outputs are
    held to how far ONNX Runtime's own move when the input changes in its fifth digit.
    """
    source, errors, spreads = folder / "float.onnx", [], []
    exported = BIN.parent / "models" / "mobilenet_v3_small.onnx"
    quantization.quant_pre_process(exported, source, skip_symbolic_shape=True)
    feed = {"x": random_crops(1, 2)}
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    kinds, form = quantization.QuantType, quantization.QuantFormat.QOperator
    files = [
        quantize(
            source, folder / "signed.onnx", [feed], activation_type=kinds.QInt8, per_channel=False
        ),
        quantize(source, folder / "unsigned.onnx", [feed], weight_type=kinds.QUInt8),
        quantize(source, folder / "operators.onnx", [feed], quant_format=form, reduce_range=True),
        folder / "dynamic.onnx",
    ]
    quantization.quantize_dynamic(source, files[-1])
    np.save(folder / "x.npy", feed["x"])
    with Runner() as runner:
        for file in files:
            call(BIN / "pipit", "compile", file, "-o", folder / "m.pipit")
            call(BIN / "pipit", "verify", file, folder / "m.pipit", folder / "x.npy")
            peer = onnxruntime.InferenceSession(file, options)
            (expected,) = peer.run(None, feed)
            errors.append(
                max(error_of(got, expected) for (got,) in runner.run(file, feed).values())
            )
            nudged = (peer.run(None, {"x": feed["x"] * (1 + n * 1e-5)})[0] for n in range(1, 9))
            spreads.append(max(error_of(answer, expected) for answer in nudged))
    pairs = list(zip(errors, spreads, strict=True))
    return all(error <= 2 * spread for error, spread in pairs), ", ".join(
        f"error {error:.3f} (its own {spread:.3f})" for error, spread in pairs
    )


if __name__ == "__main__":
    onnxruntime.set_default_logger_severity(3)
    sys.exit(run_checks(check_mnist, check_resnet, check_yolox, check_forms))
