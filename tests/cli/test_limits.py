"""Input past a limit is refused with its value and the limit, within a gigabyte of memory."""

import io
import resource
import struct
import zlib

import numpy as np
import onnx
import pytest
from onnx import helper
from PIL import Image

from tests.conformance.runner import BIN

COMPILE = ("compile", "m.onnx", "-o", "m.pipit")
GIB = 2**30


@pytest.fixture(scope="module")
def capped():
    """The options of a subprocess with a gigabyte. AddressSanitizer cannot start in that."""
    if b"__asan_init" in (BIN / "pipit").read_bytes():
        return {}
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (GIB, GIB))}


@pytest.fixture
def hollow(tmp_path_factory):
    """Makes a file that takes no room on disk, out of the way of Workspace.contents."""
    folder = tmp_path_factory.mktemp("hollow")

    def make(name, size, start=b""):
        with (folder / name).open("wb") as file:
            file.write(start)
            file.truncate(size)
        return folder / name

    yield make
    for file in folder.iterdir():
        file.unlink()


def past(value, limit):
    return f"is {value}, and the limit is {limit}"


def append_to_graph(here, fields):
    """Protobuf merges what follows a message into it."""
    length = onnx.TensorProto(dims=[len(fields)]).SerializeToString()[1:]
    with (here.path / "m.onnx").open("ab") as file:
        file.write(b"\x3a" + length + fields)


def doubling_functions(levels, leaf):
    header = '<domain: "com.microsoft", opset_import: ["": 20, "com.microsoft": 1]>'
    calls = "a = com.microsoft.F{0}(v) r = com.microsoft.F{0}(a)"
    bodies = [leaf, *(calls.format(level) for level in range(levels))]
    functions = (f"{header} F{level} (v) => (r) {{ {body} }}" for level, body in enumerate(bodies))
    return f"(float[60000] x) => (float[] y) {{ y = com.microsoft.F{levels}(x) }}" + "\n".join(
        functions
    )


def test_the_size_of_an_onnx_file(here, capped, hollow):
    message = here.fail("compile", hollow("m.onnx", 3 * GIB), "-o", "m.pipit", **capped)
    assert past(3 * GIB, 2**31 - 1) in message
    assert "no ONNX model" in here.fail("compile", "/dev/zero", "-o", "m.pipit", **capped)


def test_the_size_of_external_data(here, capped, hollow):
    model = here.model("(float[4] x) => (float[] y) { y = Add(x, w) }", w=np.ones(4, np.float32))
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], "w.bin")
    model.graph.initializer[0].ClearField("raw_data")
    path = hollow("w.bin", 33 * GIB).with_name("m.onnx")
    path.write_bytes(model.SerializeToString())
    assert past(33 * GIB, 32 * GIB) in here.fail("compile", path, "-o", "m.pipit", **capped)


@pytest.mark.parametrize(
    ("field", "count", "expected"),
    [(b"\x0a\x00", 8_000_000, past(8_000_001, 250_000)), (b"\x2a\x00", 10**7, "limit is 10000000")],
    ids=["nodes", "initializers"],
)
def test_a_small_file_that_would_parse_to_gigabytes(doubler, capped, field, count, expected):
    append_to_graph(doubler, field * count)
    assert expected in doubler.fail(*COMPILE, **capped)


@pytest.mark.parametrize(
    ("leaf", "quantity", "limit"),
    [
        ("r = Identity(v)", "number of nodes", 250_000),
        (f"r = Sum({', '.join(['v'] * 1000)})", "lowered nodes", 500_000),
        (
            f"c = Concat<axis = 0>({', '.join(['v'] * 1000)}) r = ReduceMax(c)",
            "operands",
            4_000_000,
        ),
    ],
    ids=["nodes", "lowered nodes", "operands"],
)
def test_functions_that_double_the_graph(here, capped, leaf, quantity, limit):
    here.model(doubling_functions(40, leaf))
    message = here.fail(*COMPILE, **capped)
    assert f"{quantity} so far is" in message
    assert f"the limit is {limit} " in message
    assert "(1 problem)" in message


@pytest.mark.parametrize("depth", [64, 65])
def test_nesting_of_branches(here, capped, depth):
    model = here.model("(float[4] x) => (float[] y) <bool c = {1}> { y = Relu(x) }")
    graph = model.graph
    for level in range(depth):
        node = graph.node[0]
        node.CopyFrom(helper.make_node("If", ["c"], node.output))
        graph = node.attribute.add(name="then_branch", type=onnx.AttributeProto.GRAPH).g
        graph.node.append(helper.make_node("Relu", ["x"], [f"y{level}"]))
        graph.output.add(name=f"y{level}")
    (here.path / "m.onnx").write_bytes(model.SerializeToString())
    if depth == 64:
        assert "wrote" in here.compile()
    else:
        assert past(65, 64) in here.fail(*COMPILE, **capped)


def integers(**lists):
    return {name: np.array(numbers, np.int64) for name, numbers in lists.items()}


FOLDED_BYTES = "the size of the folded constants in bytes is"
FOLDING_WORK = "the number of operations that fold constants is"
SHORT = 2**31 - 100


@pytest.mark.parametrize(
    ("nodes", "constants", "expected"),
    [
        ("y = Reshape(x, s)", {"s": [1] * 100_000 + [4]}, past(100_001, 8)),
        ("y = Unsqueeze(x, s)", {"s": range(100_000)}, "100000 axes are given, and the limit is 8"),
        ("y = Expand(x, s)", {"s": [2**30, 4]}, "too many elements: the limit is 2147483647"),
        (
            "e = Expand(x, s) q = SplitToSequence(e) y = SequenceLength(q)",
            {"s": [10**8, 4]},
            past(10**8, 65536),
        ),
        (f"y = Sum({', '.join(['x'] * 70_000)})", {}, past(70_000, 65536)),
        ("y = Range(a, b, c)", {"a": 0, "b": SHORT, "c": 1}, FOLDED_BYTES),
        ("y = OneHot(i, d, s)", {"i": 0, "d": SHORT, "s": [0, 1]}, FOLDED_BYTES),
        ("c = ConstantOfShape(s) y = Exp(c)", {"s": [SHORT]}, FOLDED_BYTES),
        ("e = Expand(i, s) y = Gather(x, e)", {"i": 0, "s": [SHORT]}, FOLDED_BYTES),
        ('y = Resize<mode = "cubic">(x, "", "", s)', {"s": [SHORT]}, FOLDED_BYTES),
        ('y = Pad<mode = "wrap">(x, s)', {"s": [0, SHORT]}, FOLDED_BYTES),
        ("c = ConstantOfShape(s) y = MatMul(c, c)", {"s": [5000, 5000]}, FOLDING_WORK),
        (
            "c = ConstantOfShape(s) y = MaxPool<kernel_shape = [50000]>(c)",
            {"s": [1, 1, 10**6]},
            FOLDING_WORK,
        ),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_a_few_numbers_that_ask_for_too_much(here, capped, nodes, constants, expected):
    here.model(f"(float[4] x) => (float[] y) {{ {nodes} }}", **integers(**constants))
    message = here.fail(*COMPILE, **capped)
    assert expected in message
    assert len(message) < 300


def test_the_size_of_the_activations(here, capped):
    ports = ", ".join(f"double[{SHORT}] x{index}" for index in range(70))
    here.model(f"({ports}) => (double[] y) {{ y = Neg(x0) }}")
    assert f"the limit is {2**40}" in here.fail(*COMPILE, **capped)


def test_the_search_for_problems_ends(here, capped):
    nodes = " ".join(f"t{index + 1} = Unknown{index}(t{index})" for index in range(2000))
    here.model(f"(float[4] t0) => (float[] t2000) {{ {nodes} }}")
    assert here.fail(*COMPILE, **capped).endswith("the search for problems ends after 1000\n")


def test_paths_that_fork_and_meet_are_not_walked_one_by_one(here):
    nodes = " ".join(f"t{index + 1} = Max(t{index}, t{index})" for index in range(100))
    here.model(f"""(uint8[4] x) => (uint8[] y) <float s = {{0.5}}> {{
        r = DequantizeLinear(x, s) t0 = Sqrt(r) {nodes} y = QuantizeLinear(t100, s) }}""")
    here.compile()
    assert here.run(np.array([0, 2, 8, 18], np.uint8))[0].tolist() == [0, 2, 4, 6]


@pytest.mark.parametrize(
    ("shape", "size", "expected"),
    [
        ((SHORT,), 17 * GIB, past(8 * SHORT, 8 * GIB)),
        ((2**16, 2**16), 1000, "too many elements: the limit is 2147483647"),
        ((1,) * 9, 1000, past(9, 8)),
        ((2**29,), 1000, "truncated"),
        ((2, 3), 4 * GIB, "more data than its shape"),
    ],
)
def test_arrays(doubler, capped, hollow, shape, size, expected):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": shape}
    )
    path = hollow("x.npy", size, header.getvalue())
    assert expected in doubler.fail("run", "m.pipit", path, "-o", "out", **capped)


def test_labels(doubler, capped, hollow):
    (doubler.path / "lines.txt").write_text("\n" * 2**24)
    causes = {
        hollow("large.txt", 2 * GIB): past(2 * GIB, 2**24),
        "/dev/zero": past(2**24 + 1, 2**24),
        "lines.txt": past(2**24, 10**6),
    }
    for path, cause in causes.items():
        assert cause in doubler.fail(*COMPILE, "--labels", path, **capped)


def photo_that_claims(side, kind):
    file = io.BytesIO()
    Image.new("RGB", (0x123, 0x123)).save(file, kind)
    code = {"PNG": ">II", "JPEG": ">HH", "BMP": "<II", "GIF": "<HH"}[kind]
    data = file.getvalue().replace(struct.pack(code, 0x123, 0x123), struct.pack(code, side, side))
    return (
        data[:29] + struct.pack(">I", zlib.crc32(data[12:29])) + data[33:]
        if kind == "PNG"
        else data
    )


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "BMP", "GIF"])
def test_the_pixels_of_a_photo(classifier, capped, kind):
    (classifier.path / "photo").write_bytes(photo_that_claims(30_000, kind))
    assert past(30_000**2, 2**28) in classifier.fail("run", "m.pipit", "photo", **capped)


def test_the_size_of_a_photo(classifier, capped, hollow):
    assert past(GIB, GIB // 2) in classifier.fail("run", "m.pipit", hollow("a.jpg", GIB), **capped)
