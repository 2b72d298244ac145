"""Small .pipit files that between them have every op, kernel and decoder."""

import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from tests.conformance.graph_generator import Generator
from tests.conformance.graph_recipes import RECIPES
from tests.conformance.roundings import with_roundings

TESTS = Path(__file__).parents[1]
MOST_BYTES = 60_000
TRAINING = ["--preset", "imagenet", "--train", "all", "--batch", "2"]

# In these, a name such as w8x3 is a constant of that shape.
LAYERS = """(float[1,3,12,12] x) => (float[] y) {
    a = Conv<pads = [1,1,1,1]>(x, w16x3x3x3, w16) b = Relu(a)
    c = Conv<pads = [1,1,1,1], group = 16>(b, w16x1x3x3) d = HardSwish(c)
    e = Conv(d, w16x16x1x1) f = Add(e, b)
    g = Conv<pads = [1,1,1,1]>(f, w16x16x3x3)
    h = MaxPool<kernel_shape = [2,2], strides = [2,2]>(g) i = Sigmoid(h)
    j = Conv<pads = [2,2,2,2], strides = [2,2], group = 16>(i, w16x1x5x5)
    k = AveragePool<kernel_shape = [2,2]>(j) l = GlobalAveragePool(k)
    m = Flatten(l) y = Gemm(m, w16x5, w5) }"""
# The fuzzer takes a step of training only if the whole of it is quick.
TINY_LAYERS = """(float[1,3,5,5] x) => (float[] y) {
    a = Conv(x, w2x3x2x2, w2) b = Relu(a) c = MaxPool<kernel_shape = [2,2]>(b)
    d = GlobalAveragePool(c) e = Flatten(d) y = Gemm(e, w2x3, w3) }"""
OTHER_LAYERS = """(float[2,4,5,6] x, float[2,3,3,2] grid, float[2,4,6,3] right)
    => (float[] a, float[] b, float[] c, float[] d, float[] e, float[] f, float[] g, float[] h,
        float[] i, float[] j, float[] k, float[] l, float[] m) {
    scales = Constant<value_floats = [1.0, 1.0, 1.5, 2.0]>() axis = Constant<value_int = 2>()
    a = ConvTranspose<strides = [2,2]>(x, w4x3x3x3) n = Conv(x, w4x4x1x1)
    b = InstanceNormalization(n, w4, w4) c = LayerNormalization(x, w6, w6)
    d = RMSNormalization(x, w6) e = Softmax(x) f = Softmax<axis = 1>(x) g = LogSoftmax(x)
    h = Resize<mode = "cubic">(x, , scales) i = GridSample(x, grid) j = MatMul(x, right)
    k = CumSum(x, axis) l = Transpose<perm = [3,1,0,2]>(x)
    m = Conv<group = 4, dilations = [2,1]>(x, w4x1x2x4) }"""
INDICES = """(float[4,6] x, int64[2,6] at, int32[4,6] n, bool[4,6] is, uint8[1,2,4,4] bytes)
    => (float[] a, float[] b, float[] c, float[] d, int64[] e, int64[] f, int32[] g, float[] h,
        float16[] i, int32[] j, float[] k, int32[] l) {
    two = Constant<value_ints = [2]>()
    a = Gather(x, at) b = GatherElements(x, at) c = ScatterElements<reduction = "add">(x, at, b)
    d, e = TopK(x, two) f = ArgMax<axis = 1>(x) g = Div(n, n) h = Where(is, x, w6)
    i = Cast<to = 10>(x) j = Cast<to = 6>(x) k = ReduceMax(x) l = ConvInteger(bytes, bytes) }"""
CELLS = """(float[3,2,4] x, int32[2] lengths) => (float[] a, float[] b, float[] c) {
    a = RNN<hidden_size = 5>(x, w1x5x4, w1x5x5, , lengths)
    b = GRU<hidden_size = 5>(x, w1x15x4, w1x15x5, w1x30, lengths)
    c = LSTM<hidden_size = 5>(x, w1x20x4, w1x20x5, , lengths) }"""
STREAM = """(float[n,4] x, float[1,4] before) => (float[] y, float[] after) {
    y = MatMul(x, w4x4) after = Tanh(before) }"""
# The outputs of each decoder, for a picture of 32 by 32.
HEADS = {
    "mask": {"y": "1x3x8x8"},
    "text": {"y": "1x6x4"},
    "yolov8": {"y": "1x6x21"},
    "yolox": {"y": "1x21x7"},
    "detr": {"s": "1x5x3", "b": "1x5x4"},
    "yunet": {
        f"{part}_{side}": f"1x{(32 // side) ** 2}x{columns}"
        for part, columns in {"cls": 1, "obj": 1, "bbox": 4, "kps": 10}.items()
        for side in (8, 16, 32)
    },
}


@dataclass(frozen=True)
class Source:
    name: str
    model: onnx.ModelProto
    flags: Sequence[str] = ()


def parse(graph: str) -> onnx.ModelProto:
    model = onnx.parser.parse_model(f'<ir_version: 11, opset_import: ["": 23]> g {graph}')
    numbers = np.random.default_rng(0)
    for name in sorted(set(re.findall(r"\bw\d[\dx]*", graph))):
        value = numbers.uniform(-0.5, 0.5, [int(extent) for extent in name[1:].split("x")])
        model.graph.initializer.append(onnx.numpy_helper.from_array(value.astype("f4"), name))
    return model


def graph_with(outputs: dict[str, str]) -> str:
    declared = ", ".join(f"float[] {name}" for name in outputs)
    nodes = " ".join(f"{name} = Sigmoid(w{shape})" for name, shape in outputs.items())
    return f"(float[1,3,32,32] x) => ({declared}) {{ {nodes} }}"


def compile_all(sources: Sequence[Source], folder: Path, pipit: Path, must_compile: bool) -> None:
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        (work / "labels.txt").write_text("a\nb\nc\n")
        frames = np.random.default_rng(0).normal(size=(4, 1, 3, 12, 12))
        np.save(work / "frames.npy", frames.astype("f4"))
        for source in sources:
            onnx.save(source.model, work / "m.onnx")
            file = folder.absolute() / f"{source.name}.pipit"
            command = [str(pipit.absolute()), "compile", "m.onnx", "-o", str(file), *source.flags]
            if "--devices" not in command:
                command += ["--devices", "cpu"]
            done = subprocess.run(command, cwd=work, capture_output=True, text=True, check=False)
            if must_compile and done.returncode != 0:
                raise RuntimeError(f"{source.name}: {done.stderr}")
            if file.exists() and file.stat().st_size > MOST_BYTES:
                file.unlink()


def write_seeds(folder: Path, pipit: Path) -> None:
    """Few enough for a quick run."""
    layers, int8 = parse(LAYERS), ["--calibrate", "frames.npy", "--max-error", "9"]
    stream = ["--state", "after=before", "--shape", "x=2x4", "--shape", "x=9x4"]
    sources = [
        Source("f32", layers, ["--preset", "imagenet"]),
        Source("int8", layers, ["--precision", "int8", *int8]),
        Source("bf16", layers, ["--precision", "bf16"]),
        Source("training", parse(TINY_LAYERS), TRAINING),
        Source("other_layers", parse(OTHER_LAYERS)),
        Source("indices", parse(INDICES)),
        Source("cells", parse(CELLS)),
        Source("stream", parse(STREAM), [*stream, "--devices", "cpu,cuda"]),
    ]
    for decoder, outputs in HEADS.items():
        flags = ["--preset", "yolo", "--decoder", decoder]
        flags += ["--labels", "labels.txt"] if decoder == "text" else []
        sources.append(Source(decoder, parse(graph_with(outputs)), flags))
    compile_all(sources, folder, pipit, must_compile=True)
    for file in TESTS.glob("released/*/*.pipit"):
        (folder / f"released_{file.parent.name}_{file.name}").write_bytes(file.read_bytes())


class SmallGenerator(Generator):
    most_elements = 2_000


def more_sources() -> Iterator[Source]:
    yield Source("more_training", parse(LAYERS), TRAINING)
    for file in TESTS.glob("conformance/cases/*/model.onnx"):
        yield Source(file.parent.name, onnx.load(file))
    for seed in range(90):
        model = SmallGenerator(seed).build(RECIPES)
        if seed % 3 == 0:
            model = with_roundings(model, seed)
        yield Source(f"random_{seed}", model, ["--precision", "bf16"] if seed % 6 == 1 else [])


def write_more_seeds(folder: Path, pipit: Path) -> None:
    """For a long run."""
    compile_all(list(more_sources()), folder, pipit, must_compile=False)
