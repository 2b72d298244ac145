import contextlib
import fcntl
import os
import resource

import pytest
from PIL import Image

from tests.conftest import green_at_the_bottom


def test_a_closed_pipe_leaves_a_playable_video(camera):
    camera.make_video("a.mp4", frames=200)
    with camera.start(
        "classify", "m.pipit", "a.mp4", "-o", "out.mp4", "--json", pipesize=4096
    ) as process:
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
        ("classify m.pipit a.png -o a.png", "would overwrite the input a.png"),
        ("classify m.pipit a.png -o .", "would overwrite the input a.png"),
        ("classify m.pipit file://a.png -o a.png", "would overwrite the input a.png"),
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


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize(
    ("words", "output", "victim"),
    [
        ("classify m.pipit in -o out", "out/a.png", "in/a.png"),
        ("classify m.pipit in -o out", "out/b.png", "in/a.png"),
        ("classify m.pipit in -o out.mp4", "out.mp4", "in/b.png"),
        ("classify m.pipit in -o out", "in/c.png", "out/b.png"),
        ("classify m.pipit in/a.png -o out", "out/a.png", "m.pipit"),
        ("classify m.pipit in/a.png -o b.png", "b.png", "m.pipit"),
        ("faces d.pipit m.pipit in/a.png -o b.mp4", "b.mp4", "m.pipit"),
        ("classify m.pipit in/a.png --plan-cache plans -o b.mkv", "b.mkv", "plans"),
    ],
)
def test_no_output_replaces_an_input_behind_a_link(detector, link, words, output, victim):
    for folder in ("in", "out"):
        (detector.path / folder).mkdir()
    for name in {"in/a.png", "in/b.png", victim} - {"m.pipit"}:
        green_at_the_bottom().save(detector.path / name, "png")
    link(detector.path / victim, detector.path / output)
    before = detector.here.contents()
    assert "would overwrite the input" in detector.call(*words.split(), status=1)[1]
    assert detector.here.contents() == before


def test_a_playlists_segment_does_not_replace_the_source(camera):
    camera.make_video("a0.ts")
    before = (camera.path / "a0.ts").read_bytes()
    messages = camera.call("classify", "m.pipit", "a0.ts", "-o", "a.m3u8", status=1)[1]
    assert "would overwrite the input a0.ts" in messages
    assert (camera.path / "a0.ts").read_bytes() == before
    camera.call("classify", "m.pipit", "a0.ts", "-o", "b.m3u8")
    assert len(camera.labels("b0.ts")) == 12


def test_each_photo_gets_a_file_of_its_own(camera):
    (camera.path / "in/out").mkdir(parents=True)
    names = ["0.gif", "000000.jpg", "a.gif", "a.gif.jpg", "a.jpg", "a.png", "b.png"]
    for index, name in enumerate(names):
        Image.new("RGB", (100 + index, 50)).save(camera.path / "in" / name)
    (camera.path / "in/out/b.png").symlink_to("a.png")
    Image.new("RGB", (1, 1)).save(camera.path / "in/out/a.png")
    for _ in range(2):
        camera.call("classify", "m.pipit", "in", "-o", "in/out")
        files = [file for file in (camera.path / "in/out").iterdir() if not file.is_symlink()]
        assert {file.name: Image.open(file).width - 100 for file in files} == {
            "0.gif.jpg": 0,
            "000000.jpg": 1,
            "a.gif-2.jpg": 2,
            "a.gif.jpg": 3,
            "a.jpg": 4,
            "a.png": 5,
            "b-2.png": 6,
        }


def test_a_second_run_goes_on_from_the_last_number(camera):
    for size in ("96x64", "128x64"):
        camera.make_video("a.mp4", frames=3, size=size)
        camera.call("classify", "m.pipit", "a.mp4", "-o", "out")
    widths = {file.name: Image.open(file).width for file in (camera.path / "out").iterdir()}
    assert widths == {f"{number:06}.jpg": 96 if number < 3 else 128 for number in range(6)}


@pytest.mark.parametrize("words", ["classify m.pipit a.mp4 --json", "frames a.mp4 3"])
def test_a_full_standard_output_is_a_failure(camera, words):
    camera.make_video("a.mp4")
    with open("/dev/full", "w") as full:
        messages = camera.call(*words.split(), status=1, stdout=full)[1]
    assert "cannot write the results: No space" in messages


def test_a_closed_standard_output_is_a_failure(camera):
    camera.make_video("a.mp4")
    words = ["classify", "m.pipit", "a.mp4", "--json", "-o", "b.mp4"]
    messages = camera.call(*words, status=1, preexec_fn=lambda: os.close(1))[1]
    assert "cannot write the results: Bad file descriptor" in messages


@pytest.mark.parametrize(
    ("source", "output"),
    [("a.m3u8", "a0.ts"), ("a.m3u8", "a7.ts"), ("all.m3u8", "a7.ts"), ("a.ffconcat", "a7.ts")],
)
def test_no_file_of_a_playlist_is_replaced(camera, source, output):
    folder = camera.path / "h"
    folder.mkdir()
    flags = "-hls_time 2 -hls_list_size 0 -master_pl_name all.m3u8 -b:v 100k"
    camera.make_video("h/a.m3u8", frames=400, flags=flags)
    (folder / "a.ffconcat").write_text("ffconcat version 1.0\nfile a0.ts\nfile 'a7.ts'\n")
    before = (folder / output).read_bytes()
    messages = camera.call("classify", "m.pipit", f"h/{source}", "-o", f"h/{output}", status=1)[1]
    assert f"would overwrite the input h/{output}" in messages
    assert (folder / output).read_bytes() == before


@pytest.mark.parametrize("has_reader", [False, True])
def test_a_signal_ends_a_wait_for_an_output_that_nothing_reads(camera, has_reader):
    camera.ffmpeg("-f lavfi -i testsrc2=s=320x240 -frames:v 300 a.avi")
    os.mkfifo(camera.path / "out.ts")
    with contextlib.ExitStack() as stack:
        if has_reader:
            reader = os.open(camera.path / "out.ts", os.O_RDONLY | os.O_NONBLOCK)
            stack.callback(os.close, reader)
            fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, 4096)
        process = stack.enter_context(
            camera.start("classify", "m.pipit", "a.avi", "-o", "out.ts", "--json")
        )
        stack.callback(process.kill)
        # A frame is printed before it is written, and the first one has more bytes than the pipe.
        process.stdout.readline()
        process.terminate()
        assert "cannot write out.ts: nothing reads it" in process.communicate(timeout=30)[1]
        assert process.returncode == 1
