import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.conformance.runner import BIN

COLOURS = {"blau ü": (30, 30, 220), "green": (30, 220, 30), 'red "1"': (220, 30, 30)}
TRAIN = ["train", "m.pipit", "data", "-o", "tuned.pipit"]


def define(here, normal, middle="Relu(a)", classes=5):
    here.model(
        f"""(float[1,3,8,8] x) => (float[1,{classes}] y) {{
            [first] a = Conv(x, u) [middle] b = {middle} m = GlobalAveragePool(b) f = Flatten(m)
            [last] s = MatMul(f, v) y = Softmax(s) }}""",
        u=normal(8, 3, 3, 3),
        v=normal(8, classes),
    )


@pytest.fixture
def lesson(here, normal):
    define(here, normal)
    for name, colour in COLOURS.items():
        (here.path / "data" / name).mkdir(parents=True)
        for index in range(10):
            pixels = np.clip(colour + 60 * normal(12, 12, 3), 0, 255).astype(np.uint8)
            Image.fromarray(pixels).save(here.path / "data" / name / f"{index}.png")
        (here.path / "data" / name / ".DS_Store").write_bytes(b"\0")
    here.compile("--preset=imagenet", "--train=all", "--batch=4")
    (here.path / "tuned.pipit").write_text("an earlier result")
    return here


@pytest.mark.parametrize("layers", ["all", "from:last"])
def test_new_classes_are_learnt_and_named(lesson, layers):
    lesson.compile("--preset=imagenet", f"--train={layers}", "--batch=4")
    assert "100.0% right of 6 photos" in lesson.succeed(*TRAIN).splitlines()[-2]
    for name in COLOURS:
        lines = lesson.succeed("run", "tuned.pipit", f"data/{name}/4.png").splitlines()
        assert lines[0].endswith(name)
        assert sum("%" in line for line in lines) == 3
    assert "--train" in lesson.fail("train", "tuned.pipit", "data", "-o", "again.pipit")


def test_fine_tuning_that_gets_every_photo_right_is_not_repeated(lesson):
    assert lesson.succeed(*TRAIN) == lesson.succeed(*TRAIN, "--learning-rate=0.001")


def test_known_classes_keep_the_last_layer(lesson):
    (lesson.path / "labels.txt").write_text("\n".join(["other", *COLOURS, "more"]))
    lesson.compile("--preset=imagenet", "--labels=labels.txt", "--train=all")
    assert "starts again" not in lesson.succeed(*TRAIN, "--learning-rate=0.02")
    lines = lesson.succeed("run", "tuned.pipit", "data/green/4.png").splitlines()
    assert lines[0].endswith("green")
    assert sum("%" in line for line in lines) == 5


def test_a_training_program_leaves_inference_as_it_was(lesson, normal):
    picture = normal(1, 3, 8, 8)
    (with_training,) = lesson.run(picture)
    lesson.compile("--preset=imagenet")
    np.testing.assert_allclose(lesson.run(picture)[0], with_training, rtol=1e-5)


def test_a_failure_changes_no_file(lesson, normal):
    assert "not finite" in lesson.fail(*TRAIN, "--learning-rate=1e30")
    assert "overwrite" in lesson.fail("train", "m.pipit", "data", "-o", "./m.pipit")
    assert "at least 2 classes" in lesson.fail("train", "m.pipit", "data/green", "-o", "t.pipit")
    (lesson.path / "link").symlink_to("data/green/3.png")
    assert "overwrite" in lesson.fail("train", "m.pipit", "data", "-o", "link")
    for photo in (lesson.path / "data/green").iterdir():
        photo.write_text("no photo")
    assert "data/green has no photo that can be read" in lesson.fail(*TRAIN)
    define(lesson, normal, classes=2)
    lesson.compile("--preset=imagenet", "--train=all")
    assert "room for 2 classes" in lesson.fail(*TRAIN)


def test_a_photo_that_cannot_be_read_is_named_and_changes_nothing(lesson):
    lesson.succeed(*TRAIN)
    clean = (lesson.path / "tuned.pipit").read_bytes()
    (lesson.path / "data/green/0b.jpg").write_text("no photo")
    assert "data/green/0b.jpg" in lesson.succeed(*TRAIN)
    assert (lesson.path / "tuned.pipit").read_bytes() == clean


def test_ctrl_c_changes_no_file(lesson):
    before, command = lesson.contents(), [BIN / "pipit", *TRAIN, "--epochs=5000"]
    with subprocess.Popen(
        command,
        cwd=lesson.path,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline()
        process.send_signal(signal.SIGINT)
    assert process.returncode != 0
    assert lesson.contents() == before


def test_an_op_without_a_gradient_is_refused_by_name(here, normal):
    define(here, normal, "Floor(a)")
    words = ["compile", "m.onnx", "-o", "m.pipit"]
    assert 'floor has no gradient (node "middle")' in here.fail(*words, "--train=all")
    assert '"nowhere"' in here.fail(*words, "--train=from:nowhere")
    here.compile("--train=from:last")


def test_a_released_file_still_trains(lesson):
    shutil.copy(Path(__file__).parents[1] / "released/2/trainable.pipit", lesson.path / "m.pipit")
    assert "100.0% right of 6 photos" in lesson.succeed(*TRAIN).splitlines()[-2]
