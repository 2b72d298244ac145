import os
import resource
import signal

import numpy as np
import pytest
from PIL import Image

from tests.conftest import green_at_the_bottom


@pytest.fixture
def detector(camera):
    """It finds one box in the top half of any picture, and one in the bottom."""
    rows = np.float32(
        [[[8, 2, 24, 8, 0.9, 0], [8, 24, 24, 30, 0.6, 1], [0, 0, 1, 1, 0.1, 0]] + [[0] * 6] * 9]
    )
    camera.here.model(
        "(float[1,3,32,32] x) => (float[] y) { y = Identity(r) }", name="d.onnx", r=rows
    )
    (camera.path / "d.txt").write_bytes('\ufeffsay "hi"\\\r\ncafé\r\n'.encode())
    camera.here.succeed(
        "compile", "d.onnx", "-o", "d.pipit", "--decoder", "rows", "--labels", "d.txt"
    )
    green_at_the_bottom().resize((320, 640)).save(camera.path / "a.png")
    return camera


def test_detect_reports_and_draws_boxes(detector):
    [frame] = detector.frames("detect", "d.pipit", "a.png", "-o", "b.png")
    assert frame["detections"] == [
        {"label": 'say "hi"\\', "class": 0, "score": 0.9, "box": [80, 40, 240, 160]},
        {"label": "café", "class": 1, "score": 0.6, "box": [80, 480, 240, 600]},
    ]
    drawn = np.asarray(Image.open(detector.path / "b.png"))
    assert drawn[100, 80].min() > 30
    assert not drawn[100, 160].any()
    assert (
        len(detector.frames("detect", "d.pipit", "a.png", "--threshold", 0.7)[0]["detections"]) == 1
    )


def test_faces_classifies_each_region(detector):
    pixels = np.zeros((640, 320, 3), np.uint8)
    pixels[:100, :, 0] = pixels[540:, :, 2] = 255
    Image.fromarray(pixels).save(detector.path / "a.png")
    [frame] = detector.frames("faces", "d.pipit", "m.pipit", "a.png")
    assert [found["classified"]["label"] for found in frame["detections"]] == [
        "red top",
        "blue bottom",
    ]


@pytest.mark.parametrize(
    ("shape", "node"),
    [
        ("1,3,32,32", "Identity(x)"),
        ("1,32,32,3", "Identity(x)"),
        ("1,3,32,32", "Transpose<perm = [0, 2, 3, 1]>(x)"),
        ("1,3,32,32", "MaxPool<kernel_shape = [4, 4], strides = [4, 4]>(x)"),
        ("1,3,32,32", "ArgMax<axis = 1>(x)"),
    ],
)
def test_segment_maps_the_mask_onto_the_frame(camera, shape, node):
    kind = "int64" if "Arg" in node else "float"
    camera.here.model(f"(float[{shape}] x) => ({kind}[] y) {{ y = {node} }}")
    camera.here.compile("--decoder", "mask", "--fit", "letterbox")
    green_at_the_bottom().resize((640, 320), Image.Resampling.NEAREST).save(camera.path / "a.png")
    [frame] = camera.frames("segment", "m.pipit", "a.png", "-o", "b.png")
    assert [(mask["class"], mask["share"]) for mask in frame["masks"]] == [(0, 0.5), (1, 0.5)]
    drawn = np.asarray(Image.open(camera.path / "b.png"))
    assert not drawn[155, 600].any()
    assert drawn[165, 600, 0] > 100


@pytest.mark.parametrize("name", ["out.mp4", "out.mkv", "out.avi", "out.ts", "out.mov"])
def test_a_video_keeps_every_frame_and_its_time(camera, name):
    camera.make_video("a.mp4", size="97x65", flags="-c:v mjpeg")
    messages = camera.call("classify", "m.pipit", "a.mp4", "-o", name, "--frames", 10)[1]
    assert all(
        stage in messages for stage in ("10 frames", "pre-processing", "inference", "encoding")
    )
    times = [frame["time"] for frame in camera.frames("classify", "m.pipit", name)]
    assert times == pytest.approx(np.arange(10) / 25)


@pytest.mark.parametrize("name", ["out.mp4", "out.avi"])
def test_a_pause_of_days_becomes_a_minute(camera, name):
    camera.make_video(
        "a.mkv", frames=10, flags="-c:v mjpeg -bsf:v setts=ts=TS+floor(N/5)*200000/TB"
    )
    camera.call("classify", "m.pipit", "a.mkv", "-o", name)
    times = [frame["time"] for frame in camera.frames("classify", "m.pipit", name)]
    assert np.diff(times) == pytest.approx([0.04] * 4 + [60] + [0.04] * 4)


def test_ctrl_c_leaves_a_playable_video(camera):
    camera.make_video("a.mp4", frames=3000)
    # It cannot finish, as it waits once the pipe is full.
    with camera.start("classify", "m.pipit", "a.mp4", "-o", "out.mp4", "--json") as process:
        lines = [process.stdout.readline() for _ in range(7)]
        process.send_signal(signal.SIGINT)
        lines += process.stdout.readlines()
    assert process.returncode == 0
    assert len(camera.labels("out.mp4")) == len(lines) < 3000


def test_ctrl_c_ends_a_wait_on_a_stalled_pipe(camera):
    camera.make_video("a.mkv", frames=200)
    os.mkfifo(camera.path / "pipe")
    with (
        camera.start("classify", "m.pipit", "pipe", "--json") as process,
        (camera.path / "pipe").open("wb", 0) as pipe,
    ):
        pipe.write((camera.path / "a.mkv").read_bytes())
        assert process.stdout.readline()
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=30)
    assert process.returncode == 0


def test_a_closed_pipe_leaves_a_playable_video(camera):
    camera.make_video("a.mp4", frames=3000)
    with camera.start("classify", "m.pipit", "a.mp4", "-o", "out.mp4", "--json") as process:
        lines = [process.stdout.readline() for _ in range(7)]
        process.stdout.close()
        assert "cannot write the results" in process.stderr.read()
    assert len(camera.labels("out.mp4")) >= len(lines)


def test_a_full_disk_is_named(camera):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    camera.make_video("a.mp4", frames=300, size="320x240")
    (camera.path / "full.mkv").symlink_to("/dev/full")
    (camera.path / "old.png").write_text("old")
    for name, cause in {
        "full.mkv": "No space",
        "b.mp4": "File too large",
        "old.png": "File too large",
    }.items():
        messages = camera.call(
            "classify", "m.pipit", "a.mp4", "-o", name, status=1, preexec_fn=limit_files
        )[1]
        assert f"cannot write {name}: {cause}" in messages
    assert (camera.path / "old.png").read_text() == "old"


def test_a_full_log_is_no_failure(camera):
    camera.make_video("a.mp4")
    with open("/dev/full", "w") as log:
        output = camera.call("classify", "m.pipit", "a.mp4", "--json", stderr=log)[0]
    assert len(output.splitlines()) == 12


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (
            "detect m.pipit a.png",
            "m.pipit gives classes, and this command needs a model that gives boxes",
        ),
        ("classify m.pipit a.png -o a.png", "would overwrite a.png"),
        ("classify m.pipit a.png -o .", "would overwrite a.png"),
        ("classify m.pipit file://a.png -o a.png", "would overwrite a.png"),
        ("classify m.pipit a.png -o b.tga", "names no format"),
        ("classify m.pipit . -o b.png", "needs a folder or a video"),
        ("classify m.pipit a.png -o b.unknown", "names no format"),
        ("classify m.onnx a.png", "not a .pipit file"),
    ],
)
def test_mistakes_change_no_file(detector, words, message):
    before = detector.here.contents()
    assert message in detector.call(*words.split(), status=1)[1]
    assert detector.here.contents() == before
