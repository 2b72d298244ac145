"""Bad input gets one clear message and status 1, and no file changes: see Workspace.fail."""

import resource

import numpy as np
import onnx
import pytest


def test_bad_onnx_files(doubler):
    source = (doubler.path / "m.onnx").read_bytes()
    (doubler.path / "empty.onnx").touch()
    (doubler.path / "cut.onnx").write_bytes(source[: len(source) // 2])
    assert "No such file" in doubler.fail("compile", "gone.onnx", "-o", "m.pipit")
    assert "Is a directory" in doubler.fail("compile", ".", "-o", "m.pipit")
    for name in ("empty.onnx", "cut.onnx", "x.npy", "m.pipit"):
        assert "no ONNX model" in doubler.fail("compile", name, "-o", "other.pipit")
    assert "overwrite" in doubler.fail("compile", "m.onnx", "-o", "./m.onnx")
    assert "cannot write" in doubler.fail("compile", "m.onnx", "-o", "gone/m.pipit")


@pytest.mark.parametrize("command", [("run", "x.npy", "-o", "out"), ("bench",), ("inspect",)])
def test_bad_pipit_files(doubler, command):
    compiled = (doubler.path / "m.pipit").read_bytes()
    (doubler.path / "cut.pipit").write_bytes(compiled[:-1])
    (doubler.path / "flipped.pipit").write_bytes(
        compiled[:99] + bytes([compiled[99] ^ 1]) + compiled[100:]
    )
    causes = {
        "gone.pipit": "No such file",
        "cut.pipit": "truncated",
        "flipped.pipit": "checksum",
        "m.onnx": "not a .pipit",
    }
    for name, cause in causes.items():
        message = doubler.fail(command[0], name, *command[1:])
        assert name in message
        assert cause in message


def test_bad_inputs_leave_earlier_outputs_alone(doubler):
    doubler.succeed("run", "m.pipit", "x.npy", "-o", "out")
    np.save(doubler.path / "shape.npy", np.ones((3, 2), np.float32))
    np.save(doubler.path / "type.npy", np.ones((2, 3)))
    np.save(doubler.path / "text.npy", np.array(["a"]))
    (doubler.path / "cut.npy").write_bytes((doubler.path / "x.npy").read_bytes()[:-1])
    (doubler.path / "other.npy").write_text("1, 2, 3")
    causes = {
        "shape.npy": 'shape.npy is float32 [3, 2], but input "x" is float32 [2, 3]',
        "type.npy": 'type.npy is float64 [2, 3], but input "x" is float32 [2, 3]',
        "text.npy": "not plain numbers",
        "cut.npy": "truncated",
        "other.npy": "no .npy file",
        "gone.npy": "No such file",
    }
    for name, cause in causes.items():
        assert cause in doubler.fail("run", "m.pipit", name, "-o", "out")
    assert "takes 1 inputs" in doubler.fail("run", "m.pipit", "x.npy", "x.npy", "-o", "fresh")


def test_a_write_that_fails_halfway_keeps_the_old_files(doubler):
    doubler.succeed("run", "m.pipit", "x.npy", "-o", "out")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert "cannot write" in doubler.fail("compile", "m.onnx", "-o", "m.pipit", preexec_fn=limit)
    assert "cannot write" in doubler.fail("run", "m.pipit", "x.npy", "-o", "out", preexec_fn=limit)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--shape", "x=2xa"], "extents like"),
        (["--shape", "x"], "NAME=VALUE"),
        (["--shape", "z=2x3"], 'the inputs are ["x"]'),
        (["--shape", "x=2x4"], "[2, 3] in the model"),
        (["--output", "z"], 'no tensor "z"'),
        (["--constant", "x=1,2"], "one number or 6"),
        (["--std", "0"], "above 0"),
        (["--mean", "1,2"], "each of three"),
        (["--crop", "nan"], "--crop takes a number"),
        (["--threshold", "nan"], "--threshold takes a number"),
        (["--fast"], "--fast"),
    ],
)
def test_bad_compile_flags(doubler, flags, cause):
    assert cause in doubler.fail("compile", "m.onnx", "-o", "m.pipit", *flags)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--kernels", "magic"], "no kernel library"),
        (["--threads", "0"], "--threads"),
        (["--device", "tpu"], "tpu"),
    ],
)
def test_bad_run_flags(doubler, flags, cause):
    assert cause in doubler.fail("run", "m.pipit", "x.npy", "-o", "out", *flags)


def test_external_data_comes_only_from_below_the_models_folder(here, normal):
    weights = normal(4, 4)
    model = here.model("(float[4,4] x) => (float[4,4] y) { y = Add(x, w) }", w=weights)
    (here.path / "inner" / "data").mkdir(parents=True)
    for name in ("inner/data/w.bin", "w.bin"):
        (here.path / name).write_bytes(bytes(8) + weights.tobytes())
    (here.path / "inner" / "link.bin").symlink_to("../w.bin")
    (here.path / "inner" / "short.bin").write_bytes(bytes(16))

    def point_at(location):
        tensor = model.graph.initializer[0]
        tensor.raw_data = weights.tobytes()
        onnx.external_data_helper.set_external_data(tensor, location, offset=8, length=64)
        tensor.ClearField("raw_data")
        (here.path / "inner" / "m.onnx").write_bytes(model.SerializeToString())
        return "compile", "inner/m.onnx", "-o", "m.pipit"

    here.succeed(*point_at("data/w.bin"))
    np.testing.assert_array_equal(here.run(np.zeros((4, 4), np.float32))[0], weights)
    for location in ("../w.bin", "data/../../w.bin", "link.bin", str(here.path / "w.bin")):
        assert "outside the model's folder" in here.fail(*point_at(location))
    for location in ("gone.bin", "gone/../link.bin", "data"):
        assert "missing" in here.fail(*point_at(location))
    assert "zero byte" in here.fail(*point_at("data/w.bin\0.txt"))
    assert "name too long" in here.fail(*point_at("w" * 5000))
    assert "truncated" in here.fail(*point_at("short.bin"))


def test_a_drawing_is_no_photo(classifier):
    drawing = '<svg xmlns="http://www.w3.org/2000/svg" width="8" height="8"></svg>'
    (classifier.path / "a.jpg").write_text(f'<?xml version="1.0"?>{drawing}')
    assert "no JPEG, PNG or other" in classifier.fail("run", "m.pipit", "a.jpg")


def test_class_names_are_read_as_python_escapes_them(classifier):
    model = onnx.load(classifier.path / "m.onnx")

    def named(first):
        onnx.helper.set_model_props(model, {"names": str([first, *"bcdef"])})
        onnx.save(model, classifier.path / "m.onnx")
        return "compile", "m.onnx", "-o", "m.pipit", "--preset", "imagenet"

    name = "red\xa0fox\x01b\\x41"
    classifier.succeed(*named(name))
    assert name.encode() in (classifier.path / "m.pipit").read_bytes()
    assert "give them with --labels" in classifier.fail(*named("a\0b"))


def test_a_bad_shape_beside_an_output_is_refused(doubler):
    flags = ["-o", "m.pipit", "--output", "y", "--shape", "x=2|3"]
    assert "--shape takes extents" in doubler.fail("compile", "m.onnx", *flags)
