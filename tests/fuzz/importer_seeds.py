"""Seeds for importer_fuzzer.cpp: small ONNX files, which together use all of the importer."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.conformance import backend_suite
from tests.conformance.cases import CASES
from tests.conformance.graph_generator import Generator
from tests.conformance.graph_recipes import RECIPES
from tests.conformance.roundings import with_roundings

MOST_BYTES = 6000
# The model_version with which the fuzzer compiles for training.
TRAINS = 3

# What ONNX's own cases lack.
GRAPHS = [
    """(float[4] x) => (float[] y) { a = local.Leak<slope = 0.25>(x) y = local.Leak(a) }
    <domain: "local", opset_import: ["": 20]>
    Leak <slope: float = 0.5> (v) => (r) { r = LeakyRelu<alpha: float = @slope>(v) }""",
    """(float[n,4] x) => (float[] y) <bool c = {1}> { y = If(c) <
        then_branch = a () => (float[] s) { s = Add(x, sparse) },
        else_branch = b () => (float[] t) { t = Mul(x, external) }> }""",
    """(float[2,4] x) => (float[] y) <int64 i = {1}> { s = SplitToSequence<axis = 1>(x)
        t = SequenceAt(s, i) u = SequenceInsert(s, t, i) v = SequenceErase(u)
        y = ConcatFromSequence<axis = 0, new_axis = 1>(v) }""",
    """(float[1,2,3,3] x) => (float[] y) <float[2,2,1,1] w = {1, 2, 3, 4}, float[2] b = {1, 2}> {
        c = com.microsoft.FusedConv<activation = "Relu">(x, w, b)
        n = BatchNormalization(c, b, b, b, b)
        p = GlobalAveragePool(n) f = Flatten(p) m = Flatten(w) y = Gemm(f, m, b) }""",
    """(uint8[1,2,2,2] x) => (uint8[] y)
        <float s = {0.5}, uint8 z = {3}, uint8[2,2] w = {1, 2, 3, 4}> {
        a = com.microsoft.QLinearAdd(x, s, z, x, s, z, s, z)
        b = com.microsoft.QLinearSigmoid(a, s, z, s, z)
        c = com.microsoft.QLinearConcat<axis = 1>(s, z, a, s, z, b, s, z)
        d = com.microsoft.QLinearGlobalAveragePool<channels_last = 1>(c, s, z, s, z)
        e = Flatten(d) f = com.microsoft.QGemm(e, s, z, w, s, z, "", s, z)
        y = com.microsoft.QLinearSoftmax<opset = 13>(f, s, z, s, z) }""",
    """(float[3,2] x) => (float[] y) <float s = {0.5}, int8 z = {0}, int8[2,2] w = {1, 2, 3, 4}> {
        a = com.microsoft.DynamicQuantizeMatMul(x, w, s, z) q, t, u = DynamicQuantizeLinear(a)
        b = com.microsoft.MatMulIntegerToFloat(q, w, t, s, u, z)
        y = com.microsoft.FusedMatMul<transB = 1>(b, x) }""",
]


def written_models() -> Iterator[onnx.ModelProto]:
    for graph in GRAPHS:
        imports = '"": 20, "com.microsoft": 1, "local": 1'
        model = onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{imports}]> g {graph}")
        if "sparse" in graph:
            values = numpy_helper.from_array(np.ones(2, np.float32), "sparse")
            indices = numpy_helper.from_array(np.array([[0, 1], [0, 3]]))
            model.graph.sparse_initializer.append(
                helper.make_sparse_tensor(values, indices, [1, 4])
            )
            external = numpy_helper.from_array(np.ones(4, np.float32), "external")
            onnx.external_data_helper.set_external_data(external, "weights.bin", 8, 16)
            external.ClearField("raw_data")
            model.graph.initializer.append(external)
        model.model_version = TRAINS if "Gemm(f" in graph else 0
        yield model


def backend_model(folder: Path) -> onnx.ModelProto:
    """Its small inputs, other than the first, become constants, since many decide shapes."""
    model = onnx.load(folder / "model.onnx")
    fixed = {tensor.name for tensor in model.graph.initializer}
    for index, port in enumerate(port for port in model.graph.input if port.name not in fixed):
        if port.type.HasField("tensor_type"):
            tensor = onnx.load_tensor(folder / "test_data_set_0" / f"input_{index}.pb")
            is_list = tensor.data_type == onnx.TensorProto.INT64 or not tensor.dims
            if (index > 0 or is_list) and tensor.ByteSize() < 300:
                tensor.name = port.name
                model.graph.initializer.append(tensor)
    return model


def random_models(count: int) -> Iterator[onnx.ModelProto]:
    for seed in range(count):
        model = Generator(seed).build(RECIPES)
        yield with_roundings(model, seed) if seed % 3 == 0 else model


def write(folder: Path, name: str, models: Iterator[onnx.ModelProto]) -> None:
    for index, model in enumerate(models):
        if model.ByteSize() <= MOST_BYTES:
            (folder / f"{name}_{index}.onnx").write_bytes(model.SerializeToString())


def write_seeds(folder: Path, pipit: Path) -> None:
    del pipit
    # A case's name starts with "test" and its op.
    one_for_each_op = {case.name.split("_")[1]: case for case in reversed(backend_suite.cases())}
    write(folder, "written", written_models())
    write(folder, "op", map(backend_model, one_for_each_op.values()))
    write(folder, "case", (onnx.load(case / "model.onnx") for case in CASES))
    write(folder, "random", random_models(12))


def write_more_seeds(folder: Path, pipit: Path) -> None:
    del pipit
    cases = (case for case in backend_suite.cases() if "expanded" not in case.name)
    write(folder, "backend", map(backend_model, cases))
    write(folder, "random", random_models(300))
