"""Whole features, against ONNX Runtime."""

import numpy as np
import onnxruntime
import pytest

from tests.conformance.random_graphs import run_onnxruntime
from tests.conformance.runner import CPU_TARGETS, error_of

LIBRARIES = [target.kernels for target in CPU_TARGETS]


def test_a_streaming_model_follows_a_whole_clip(here, normal):
    model = here.model(
        """(float[1,1,6] x, float[1,1,5] h, float[1,1,5] c)
            => (float[1,1,1,5] y, float[1,1,5] hn, float[1,1,5] cn) {
            y, hn, cn = LSTM<hidden_size = 5>(x, w, r, "", "", h, c) }""",
        w=normal(1, 20, 6),
        r=normal(1, 20, 5),
    )
    here.compile("--state", "hn=h", "--state", "cn=c")
    clip, expected = normal(50, 1, 1, 6), []
    h = c = np.zeros((1, 1, 5), np.float32)
    for frame in clip:
        y, h, c = run_onnxruntime(model.SerializeToString(), {"x": frame, "h": h, "c": c})
        expected.append(y)
    assert error_of(here.run(clip)[0], np.stack(expected)) < 1e-5
    assert here.succeed("verify", "m.onnx", "m.pipit").count("ok") == 3


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(("op", "gates"), [("RNN", 1), ("GRU", 3), ("LSTM", 4)])
def test_each_padded_sequence_gets_its_own_answer(here, normal, op, gates, library):
    model = here.model(
        f"""(float[n,3,t] x, int32[n] lengths) => (float[] y, float[] last) {{
            features = Conv(x, filters)
            steps = Transpose<perm = [2, 0, 1]>(features)
            all, last = {op}<hidden_size = 4, direction = "bidirectional">(steps, w, r, b, lengths)
            y = Transpose<perm = [2, 0, 1, 3]>(all) }}""",
        filters=normal(8, 3, 1),
        w=normal(2, 4 * gates, 8),
        r=normal(2, 4 * gates, 4),
        b=normal(2, 8 * gates),
    )
    here.compile("--shape", "x=3x3x7")
    x, lengths = normal(3, 3, 7), np.array([4, 7, 1], np.int32)
    for row, length in enumerate(lengths):
        x[row, :, length:] = np.nan
    y, last = here.run(x, lengths, flags=["--kernels", library])
    for row, length in enumerate(lengths):
        feed = {"x": x[row : row + 1, :, :length], "lengths": lengths[row : row + 1]}
        alone, alone_last = run_onnxruntime(model.SerializeToString(), feed)
        assert error_of(y[row, :length], alone[0]) < 1e-5
        assert error_of(last[:, row], alone_last[:, 0]) < 1e-5
        assert not y[row, length:].any()
    np.save(here.path / "in1.npy", np.array([4, 8, 1], np.int32))
    assert "out of range" in here.fail("run", "m.pipit", "in0.npy", "in1.npy", "-o", "out")


def test_a_file_saved_by_onnx_runtimes_optimiser(here, normal):
    here.model(
        """(float[1,3,6,6] x) => (float[] y) <float low = {-0.5}, float high = {0.5}> {
            a = Conv(x, w1) b = Clip(a, low, high) c = Conv(b, w2)
            d = HardSigmoid<alpha = 0.3>(c) e = Flatten<axis = 2>(d)
            f = Gemm(e, w3) g = LeakyRelu<alpha = 0.2>(f)
            h = Transpose(g) i = MatMul(h, g) y = Mul(i, high) }""",
        name="source.onnx",
        w1=normal(4, 3, 3, 3),
        w2=normal(4, 4, 1, 1),
        w3=normal(16, 5),
    )
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(here.path / "m.onnx")
    session = onnxruntime.InferenceSession(here.path / "source.onnx", options)
    for op in (b"FusedConv", b"FusedGemm", b"FusedMatMul"):
        assert op in (here.path / "m.onnx").read_bytes()
    here.compile()
    x = normal(1, 3, 6, 6)
    assert error_of(here.run(x)[0], session.run(None, {"x": x})[0]) < 1e-5


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bqc,bchw->bqhw", [(2, 3, 4), (2, 4, 5, 6)]),
        ("bmchw,bnmc->bmhwn", [(1, 2, 3, 4, 5), (1, 6, 2, 3)]),
        ("...ij,...jk", [(2, 1, 3, 4), (5, 4, 2)]),
        ("i,j,jk->ki", [(3,), (4,), (4, 2)]),
        ("iij,jk->", [(3, 3, 2), (2, 4)]),
    ],
)
def test_einsum(here, normal, equation, shapes):
    inputs = ", ".join(f"float{list(shape)} x{i}" for i, shape in enumerate(shapes))
    names = ", ".join(f"x{i}" for i in range(len(shapes)))
    here.model(f'({inputs}) => (float[] y) {{ y = Einsum<equation = "{equation}">({names}) }}')
    here.compile()
    operands = [normal(*shape) for shape in shapes]
    assert error_of(here.run(*operands)[0], np.asarray(np.einsum(equation, *operands))) < 1e-5


@pytest.mark.parametrize(
    ("graph", "x"),
    [
        (
            "(float[1,1,5,5] x) => (float[a,b,c,d] y) {"
            " y = MaxPool<kernel_shape = [2, 2], strides = [2, 2], "
            'auto_pad = "VALID", ceil_mode = 1>(x) }',
            np.arange(25, dtype="f").reshape(1, 1, 5, 5),
        ),
        (
            "(int64[3] x) => (int64[n] y) <int64 a = {1152921504606846976}, int64 n = {3}, "
            "int64 d = {1}> { b = Add(a, n) r = Range(a, b, d) y = Sub(r, x) }",
            np.full(3, 2**60),
        ),
        ("(int32[2] x) => (int32[1] y) { y = ReduceL2(x) }", np.array([3, 4], np.int32)),
        (
            "(float[3] x) => (float[n] y) { s = SplitToSequence(x) t = SequenceErase(s) "
            "y = ConcatFromSequence<axis = 0>(t) }",
            np.arange(3, dtype="f"),
        ),
        ("(float[2] x) => (float[2] y) { y = Exp(x) }", np.array([np.nan, -np.inf], "f")),
    ],
)
def test_corners(here, graph, x):
    expected = run_onnxruntime(here.model(graph).SerializeToString(), {"x": x})[0]
    here.compile()
    for library in LIBRARIES:
        np.testing.assert_array_equal(
            here.run(x, flags=["--kernels", library])[0], expected, strict=True
        )
