"""No output replaces an input or another output, or fails in silence."""

import contextlib
import os
import shutil
import signal
import subprocess

import numpy as np
import onnx
import pytest
from PIL import Image

from tests.conformance.runner import BIN
from tests.conftest import green_at_the_bottom

REFUSAL = "would overwrite the input"


def names_for(here, name):
    """The file by its own name, by a detour, and through both kinds of link."""
    for link in ("soft", "hard"):
        (here.path / link).unlink(missing_ok=True)
    (here.path / "soft").symlink_to(name)
    (here.path / "hard").hardlink_to(here.path / name)
    return [name, f"gone/../{name}", "soft", "hard"]


def test_compile_replaces_none_of_its_inputs(here, normal):
    model = here.model(
        """(float[1,3,8,8] x, float[1] k) => (float[] y, float[] z) {
            c = Conv(x, used) y = Mul(c, k) z = Conv(x, unused) }""",
        used=normal(8, 3, 3, 3),
        unused=normal(8, 3, 3, 3),
    )
    external = {"all_tensors_to_one_file": False, "size_threshold": 0}
    onnx.save(model, here.path / "m.onnx", save_as_external_data=True, **external)
    (here.path / "labels.txt").write_text("a\nb\n")
    np.save(here.path / "k.npy", np.ones(1, np.float32))
    np.save(here.path / "stack.npy", normal(8, 3, 8, 8))
    (here.path / "photos").mkdir()
    # Calibration reads 128 of them, and not the last.
    for index in range(130):
        Image.new("RGB", (8, 8), (index, 0, 0)).save(here.path / f"photos/{index:03}.png")
    words = ["compile", "m.onnx", "--labels=labels.txt", "--constant=k=k.npy", "--output=y"]
    words += ["--std=255", "--precision=int8"]
    for name in ("m.onnx", "used", "unused", "labels.txt", "k.npy", "photos/129.png"):
        for output in names_for(here, name):
            assert REFUSAL in here.fail(*words, "--calibrate=photos", "-o", output)
    assert REFUSAL in here.fail(*words, "--calibrate=stack.npy", "-o", "stack.npy")
    here.succeed(*words, "--calibrate=photos", "-o", "photos/m.pipit")


def test_run_and_embed_replace_none_of_their_inputs(classifier):
    out = classifier.path / "out"
    out.mkdir()
    np.save(classifier.path / "x.npy", np.ones((1, 3, 8, 8), np.float32))
    green_at_the_bottom().save(classifier.path / "a.png")
    for given, hidden in (("x.npy", "x.npy"), ("a.png", "a.png"), ("x.npy", "m.pipit")):
        (out / "output_0.npy").symlink_to(f"../{hidden}")
        assert REFUSAL in classifier.fail("run", "m.pipit", given, "-o", "out")
        (out / "output_0.npy").unlink()
    shutil.copy(classifier.path / "x.npy", out / "output_0.npy")
    assert REFUSAL in classifier.fail("run", "m.pipit", "out/output_0.npy", "-o", "out")
    (out / "m.c").symlink_to("../m.pipit")
    assert "out/m.c" in classifier.fail("embed", "m.pipit", "-o", "out")


def test_two_outputs_are_never_one_file(doubler):
    doubler.model("(float[2,3] x) => (float[] a, float[] b) { a = Neg(x) b = Exp(x) }")
    doubler.compile()
    words = ["run", "m.pipit", "x.npy", "-o", "out"]
    doubler.succeed(*words)
    (doubler.path / "out/output_1.npy").unlink()
    (doubler.path / "out/output_1.npy").symlink_to("output_0.npy")
    assert "the same file as out/output_0.npy" in doubler.fail(*words)


def test_more_outputs_than_descriptors(here):
    names = [f"y{index}" for index in range(600)]
    ports, nodes = ", ".join(f"float[] {y}" for y in names), (f"{y} = Neg(x)" for y in names)
    here.model(f"(float[1] x) => ({ports}) {{ {' '.join(nodes)} }}")
    here.compile()
    np.save(here.path / "x.npy", np.ones(1, np.float32))
    command = f"ulimit -n 300 && exec '{BIN}/pipit' run m.pipit x.npy -o out"
    subprocess.run(command, shell=True, cwd=here.path, check=True)
    assert [np.load(file)[0] for file in (here.path / "out").iterdir()] == [-1] * 600


def test_a_photo_through_a_model_without_a_decoder(here):
    Image.new("RGB", (8, 8), (255, 0, 51)).save(here.path / "a.png")
    words = ["run", "m.pipit", "a.png"]
    here.model("(float[1,3,8,8] x) => (float[1,3,8,8] y) { y = Add(x, x) }")
    here.compile("--std=255")
    assert "-o DIR" in here.fail(*words)
    assert "%" not in here.succeed(*words, "-o", "out")
    np.testing.assert_allclose(np.load(here.path / "out/output_0.npy")[0, :, 7, 7], [2, 0, 0.4])

    here.model("(float[1,3,8,8] x) => (float[1,3] y) { p = GlobalMaxPool(x) y = Flatten(p) }")
    here.compile("--std=255")
    assert here.succeed(*words).splitlines()[0].endswith("class 0")
    here.succeed(*words, "-o", "out")
    np.testing.assert_allclose(np.load(here.path / "out/output_0.npy"), [[1, 0, 0.2]], 1e-6)

    here.model("""(float[1,3,8,8] x) => (int64[1,1] y) {
        p = GlobalMaxPool(x) f = Flatten(p) y = ArgMin<axis = 1>(f) }""")
    here.compile("--std=255")
    assert "%" not in here.succeed(*words, "-o", "out")
    assert np.load(here.path / "out/output_0.npy").tolist() == [[1]]


@pytest.mark.parametrize("redirection", ["> /dev/full", ">&-"])
@pytest.mark.parametrize(
    "words",
    [
        "--version",
        "run --help",
        "compile m.onnx -o n.pipit",
        "compile m.onnx -o m.pipit",
        "run m.pipit a.png",
        "run m.pipit a.png -o out",
        "bench m.pipit --runs 1 --json",
        "inspect m.pipit",
        "verify m.onnx m.pipit",
        "embed m.pipit -o out",
    ],
)
def test_a_failed_write_to_standard_output_is_a_failure(classifier, words, redirection):
    green_at_the_bottom().save(classifier.path / "a.png")
    (classifier.path / "out").mkdir()
    before = classifier.contents()
    command = f"'{BIN}/pipit' {words} {redirection}"
    done = subprocess.run(command, shell=True, cwd=classifier.path, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (1, b"pipit: cannot write to standard output\n")
    assert classifier.contents() == before


@pytest.mark.parametrize("name", ["s.jpg", "s.npy", "s.mp4"])
@pytest.mark.parametrize(
    "words",
    [
        "run m.pipit -o out",
        "verify m.onnx m.pipit",
        "compile m.onnx -o n.pipit --std=255 --precision=int8 --calibrate",
    ],
)
def test_an_address_is_refused_without_its_password(classifier, words, name):
    message = classifier.fail(*words.split(), f"http://admin:hunter2@camera.invalid/{name}")
    assert "from an address" in message
    assert "hunter2" not in message


def is_writing(process, folder):
    """Whether it has a file of `folder` open that is not empty, and is not the ONNX file."""
    descriptors = f"/proc/{process.pid}/fd"
    for name in os.listdir(descriptors):
        target = os.readlink(f"{descriptors}/{name}")
        if target.startswith(f"{folder}/") and os.stat(f"{descriptors}/{name}").st_size > 0:
            return True
    return False


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_compile_leaves_no_temporary_file(here, number):
    weights = np.arange(1 << 23, dtype=np.float32)
    here.model(f"(float[{weights.size}] x) => (float[] y) {{ y = Add(x, w) }}", w=weights)
    out = here.path / "out"
    out.mkdir()
    with subprocess.Popen(
        [BIN / "pipit", "compile", "m.onnx", "-o", "out/m.pipit"],
        cwd=here.path,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None:
            # A descriptor may be closed while it is looked at.
            with contextlib.suppress(OSError):
                if is_writing(process, out):
                    process.send_signal(number)
    # If the signal came too late, the file is whole.
    assert os.listdir(out) in ([], ["m.pipit"])
    if os.listdir(out):
        here.succeed("inspect", "out/m.pipit")


def test_what_a_process_with_the_same_number_left_blocks_nothing(doubler):
    command = f"touch .pipit-$$-0.tmp && exec '{BIN}/pipit' compile m.onnx -o n.pipit"
    subprocess.run(command, shell=True, cwd=doubler.path, check=True)
    assert (doubler.path / "n.pipit").read_bytes() == (doubler.path / "m.pipit").read_bytes()


def test_calibration_passes_over_a_photo_that_it_cannot_read(here, normal):
    here.model("(float[1,3,8,8] x) => (float[] y) { y = Conv(x, w) }", w=normal(8, 3, 3, 3))
    (here.path / "photos").mkdir()
    for index in range(4):
        Image.new("RGB", (8, 8), (60 * index, 90, 0)).save(here.path / f"photos/{index}.png")
    words = ["compile", "m.onnx", "-o", "m.pipit", "--std=255", "--precision=int8"]
    here.succeed(*words, "--calibrate=photos")
    clean = (here.path / "m.pipit").read_bytes()
    (here.path / "photos/1b.jpg").write_text("cut short")
    assert "1b.jpg" in here.succeed(*words, "--calibrate=photos")
    assert (here.path / "m.pipit").read_bytes() == clean
    assert "No such file" in here.fail(*words, "--calibrate=photos", "--calibrate=gone.jpg")
    (here.path / "photos/0.png").write_text("")
    assert "at least 4 frames" in here.fail(*words, "--calibrate=photos")
    for photo in (here.path / "photos").iterdir():
        photo.write_text("")
    assert "no photo that can be read" in here.fail(*words, "--calibrate=photos")
