import os
import signal
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.conftest import green_at_the_bottom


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


@pytest.mark.parametrize(
    ("signals", "name"),
    [("INT", "out.mp4"), ("HUP", "out.mp4"), ("TERM TERM", "out.mp4"), ("INT HUP INT", "out.mkv")],
)
def test_signals_lose_no_recorded_frame(camera, signals, name):
    camera.make_video("a.mp4", frames=200)
    # It cannot finish, as it waits once the pipe is full.
    with camera.start(
        "classify", "m.pipit", "a.mp4", "-o", name, "--json", pipesize=4096
    ) as process:
        lines = [process.stdout.readline() for _ in range(7)]
        for word in signals.split():
            process.send_signal(signal.Signals[f"SIG{word}"])
            # Two signals that are pending together would count as one.
            while process.poll() is None and has_pending_signal(process):
                pass
        lines += process.stdout.readlines()
    assert process.returncode == 0
    assert len(camera.labels(name)) == len(lines) < 200


def has_pending_signal(process):
    return "ShdPnd:\t0000000000000000" not in Path(f"/proc/{process.pid}/status").read_text()


def test_a_signal_ends_a_wait_for_a_reader_that_has_stopped(camera):
    camera.make_video("a.mp4", frames=200)
    with camera.start(
        "classify", "m.pipit", "a.mp4", "-o", "out.mp4", "--json", pipesize=4096
    ) as process:
        lines = [process.stdout.readline()]
        process.terminate()
        assert process.wait(30) == 0
        lines += process.stdout.readlines()
    assert len(camera.labels("out.mp4")) == len(lines)


def test_under_nohup_a_hangup_is_ignored(camera):
    def ignore_hangups():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    camera.make_video("a.mp4", frames=500)
    with camera.start(
        "classify", "m.pipit", "a.mp4", "--json", preexec_fn=ignore_hangups
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGHUP)
        assert len(process.stdout.readlines()) == 499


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
