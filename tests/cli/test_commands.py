import json
import subprocess

import numpy as np
import pytest

from tests.conformance.runner import BIN


def test_help_has_examples(here):
    for command in ([], ["compile"], ["run"], ["bench"], ["inspect"], ["verify"]):
        assert "Examples:\n  pipit " in here.succeed(*command, "--help")


def test_every_way_to_save_an_array_gives_the_same_result(doubler):
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    for saved in (x, np.asfortranarray(x), x.astype(">f4")):
        np.testing.assert_array_equal(doubler.run(saved)[0], 2 * x)
    with (doubler.path / "x.npy").open("wb") as file:
        np.lib.format.write_array(file, x, version=(3, 0))
    doubler.succeed("run", "m.pipit", "x.npy", "-o", "out")
    np.testing.assert_array_equal(np.load(doubler.path / "out" / "output_0.npy"), 2 * x)


def test_shapes_by_name_and_a_free_batch(here):
    here.model('(float[n,w] "in/put:0") => (float[n,w] y) { y = Neg("in/put:0") }')
    here.compile("--shape", "in/put:0=2x3", "--shape", "in/put:0=1x5")
    for shape in ((2, 3), (1, 5)):
        np.testing.assert_array_equal(here.run(np.ones(shape, np.float32))[0], -np.ones(shape))
    here.model("(float[n,3] x) => (float[n,3] y) { y = Neg(x) }")
    assert 'note: input "x" [n, 3] has a free batch, taken as 1' in here.compile()


def test_bench_reports_json_whatever_the_node_names(here):
    name = 'say "hi"\\\n'
    model = here.model("(float[8,8] x) => (float[8,8] y) { y = MatMul(x, x) }")
    model.graph.node[0].name = name
    (here.path / "m.onnx").write_bytes(model.SerializeToString())
    here.compile()
    report = json.loads(here.succeed("bench", "m.pipit", "--runs", 7, "--json", "--profile"))
    assert 0 < report["median_ms"] <= report["p99_ms"] <= report["max_ms"]
    assert report["first_result_ms"] > 0
    assert (report["arena_bytes"], report["runs"]) == (512, 7)
    assert [(step["op"], step["nodes"]) for step in report["profile"]] == [("matmul", name)]
    assert "GFLOP/s" in here.succeed("bench", "m.pipit", "--runs", 1, "--profile")


def test_bench_runs_streams_at_a_pace(doubler):
    flags = ["--streams", 3, "--runs", 4, "--fps", 100, "--json"]
    report = json.loads(doubler.succeed("bench", "m.pipit", *flags))
    assert report["runs"] == 12
    assert 0 < report["runs_per_second"] <= 300


def test_inspect_shows_ports_schedule_and_memory(doubler):
    text = doubler.succeed("inspect", "m.pipit", "--pin", "double=reference")
    for part in (
        "input  x: float32 [2, 3]",
        "output y: float32 [2, 3]",
        "elementwise +add",
        "reference:",
        "arena  128 bytes",
    ):
        assert part in text


def test_verify_names_the_first_node_that_differs(here, normal):
    graph = """(float[2,8] x, float[1] k) => (float[2,8] y) {
        [first] a = MatMul(x, w1) s = Softmax(a)
        [second] b = MatMul(s, w2) c = Softmax(b) y = Mul(c, k) }"""
    w1 = normal(8, 8)
    here.model(graph, w1=w1, w2=normal(8, 8))
    here.compile("--constant", "k=3")
    assert here.succeed("verify", "m.onnx", "m.pipit").startswith("ok")
    here.model(graph, name="retrained.onnx", w1=w1, w2=normal(8, 8))
    assert 'the first node that differs is "second"' in here.fail(
        "verify", "retrained.onnx", "m.pipit"
    )


def test_a_c_program_runs_a_model(doubler):
    done = subprocess.run(
        [BIN / "pipit_c_program", doubler.path / "m.pipit"], capture_output=True, check=True
    )
    assert done.stdout == b"2\n"


@pytest.mark.parametrize(
    "dtype", ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]
)
def test_views_work_for_every_rank_and_type(here, dtype):
    names = {"float32": "float", "float64": "double"}
    kind = names.get(np.dtype(dtype).name, np.dtype(dtype).name)
    shapes = [(2, 1, 3, 1, 2, 2)[:rank] for rank in range(7)]
    inputs = [(np.arange(np.prod(shape)) % 5).reshape(shape).astype(dtype) for shape in shapes]
    declared = ", ".join(f"{kind}{list(shape) or ''} x{rank}" for rank, shape in enumerate(shapes))
    nodes = " ".join(
        f"""u{r} = Unsqueeze(x{r}, last) f{r} = Flatten<axis = {r}>(u{r})
            s{r} = Squeeze(f{r})
            shape{r} = Shape(x{r}) y{r} = Reshape(s{r}, shape{r})"""
        for r in range(7)
    )
    outputs = ", ".join(
        f"{kind}[] {name}" for name in [*(f"y{r}" for r in range(7)), "u6", "f3", "s5"]
    )
    here.model(f"({declared}) => ({outputs}) {{ {nodes} }}", last=np.array([-1]))
    here.compile()
    expected = [*inputs, inputs[6][..., None], inputs[3].reshape(6, 1), inputs[5].reshape(12)]
    for got, right in zip(here.run(*inputs), expected, strict=True):
        np.testing.assert_array_equal(got, right, strict=True)
