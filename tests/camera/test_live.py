"""Cameras and streams. Every server here is the test's own, on the loopback address."""

import contextlib
import http.server
import json
import os
import shutil
import signal
import socket
import subprocess
import threading
from pathlib import Path

import pytest
from PIL import Image

from tests.camera.conftest import level_in


def preloading(camera, name, **variables):
    """The environment of a program that preloads the C file `name` from this folder."""
    source, library = Path(__file__).with_name(name), camera.path / "preloaded.so"
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library, "-ldl"], check=True)
    preload = {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    return os.environ | preload | variables


def test_frames_outlive_a_camera_that_is_unplugged(camera):
    words = ["m.pipit", "/dev/video977", "--json", "-o", "b.png", "--reconnect", 0]
    output, messages = camera.call(
        "classify",
        *words,
        status=1,
        env=preloading(camera, "mock_camera.c", CAMERA_MODES="YUYV:30"),
    )
    assert "/dev/video977 was lost" in messages
    labels = {json.loads(line)["classes"][0]["label"] for line in output.splitlines()}
    assert labels in ({"green top"}, {"green bottom"})
    assert Image.open(camera.path / "b.png").getpixel((640, 360)) == pytest.approx(
        (0, 255, 0), abs=3
    )


@pytest.mark.parametrize(
    ("modes", "size", "chosen"),
    [
        ("YUYV:10 MJPG:30", [], "MJPG"),
        ("YUYV:10 MJPG:30", ["--size", "1280x720"], "MJPG"),
        ("YUYV:10 MJPG:30", ["--size", "1280x700"], "MJPG"),
        ("YUYV:30 MJPG:30", [], "YUYV"),
        ("MJPG:15 YUYV:30", [], "YUYV"),
        ("MJPG:30", [], "MJPG"),
    ],
)
def test_a_webcam_gives_mjpeg_where_that_is_faster(camera, modes, size, chosen):
    """The mock's raw frames are green, and its JPEG is blue."""
    Image.new("RGB", (1280, 720), "blue").save(camera.path / "MJPG", "jpeg", subsampling=1)
    mock = preloading(camera, "mock_camera.c", CAMERA_MODES=modes)
    words = ["m.pipit", "/dev/video977", "--json", "--frames", 1, *size]
    label = json.loads(camera.call("classify", *words, env=mock)[0])["classes"][0]["label"]
    assert label.split()[0] == {"MJPG": "blue", "YUYV": "green"}[chosen]


@pytest.mark.parametrize("modes", ["Y16_:9", "GREY:9 Y16_:9"])
def test_a_camera_of_16_bit_grey(thermometer, modes):
    mock = preloading(thermometer, "mock_camera.c", CAMERA_MODES=modes)
    words = ["m.pipit", "/dev/video977", "--json", "--frames", 1]
    frame = json.loads(thermometer.call("classify", *words, env=mock)[0])
    assert level_in(frame) == pytest.approx(30_001, abs=0.1)


def test_a_camera_that_is_plugged_in_after_the_start(camera):
    mock = preloading(camera, "mock_camera.c", CAMERA_MODES="YUYV:30", CAMERA_NEEDS="plug")
    words = ["classify", "m.pipit", "/dev/video977", "--json", "--frames", 1]
    messages = camera.call(*words, "--reconnect", 0.3, status=1, env=mock)[1]
    assert "No such file or directory; it did not come up within 0.3 s" in messages
    with camera.start(*words, env=mock) as process:
        assert "trying again for 60 s" in process.stderr.readline()
        (camera.path / "plug").touch()
        output, messages = process.communicate(timeout=60)
    assert (process.returncode, json.loads(output)["width"]) == (0, 1280)
    assert "0 reconnections" in messages


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def dead_port():
    """A port that is held, so that nothing else can listen on it, and that refuses connections."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("rtsp://admin:hunter2@HOST/stream", "rtsp://admin:***@HOST/***"),
        ("rtsp://admin:a@hunter2@HOST", "rtsp://admin:***@HOST"),
        ("http://hunter2@HOST/a", "http://***@HOST/***"),
        ("http://HOST/video.cgi?user=admin&pwd=hunter2", "http://HOST/***"),
        ("http://HOST?token=hunter2", "http://HOST/***"),
        ("http://HOST/a?pwd=a@hunter2", "http://***"),
        ("rtsp://HOST/user=admin_password=hunter2_channel=1.sdp", "rtsp://HOST/***"),
        ("rtmp://HOST/live/hunter2", "rtmp://HOST/***"),
        ("tcp://HOST?timeout=hunter2", "tcp://HOST/***"),
    ],
)
def test_no_message_has_a_password(camera, dead_port, address, shown):
    address, shown = (text.replace("HOST", f"127.0.0.1:{dead_port}") for text in (address, shown))
    camera.make_video("a.mp4")
    for words in (
        ["m.pipit", address, "--reconnect", 0],
        ["m.pipit", "a.mp4", "-o", address],
        ["m.pipit", "a.mp4", address],
        ["m.pipit", "a.mp4", "--reconnect", address],
    ):
        messages = camera.call("classify", *words, status=1)[1]
        assert shown in messages
        assert "hunter2" not in messages
    assert "hunter2" not in camera.call("classify", address, "m.pipit", status=1)[1]


@contextlib.contextmanager
def serving(answer):
    """A web server that calls `answer` with each request. It gives its address."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            with contextlib.suppress(ConnectionError):
                answer(self)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def serving_file(contents):
    def answer(request):
        request.send_response(200)
        request.send_header("Content-Length", len(contents))
        request.end_headers()
        request.wfile.write(contents)

    return serving(answer)


@pytest.mark.parametrize("status", [401, 404])
def test_a_wrong_name_or_password_is_not_tried_again(camera, status):
    with serving(lambda request: request.send_error(status)) as address:
        messages = camera.call("classify", "m.pipit", f"{address}/a.mp4", status=1)[1]
    assert f"Server returned {status}" in messages
    assert "trying again" not in messages


@pytest.mark.parametrize(
    "name", ["page.html", "page.jpg", "page.mp4", "cut.jpg", "sound.wav", "empty"]
)
def test_a_web_file_without_a_picture_is_not_tried_again(camera, name):
    camera.magick("a.png -resize 900x600 a.jpg")
    camera.ffmpeg("-f lavfi -i sine=d=0.1 sound.wav")
    contents = {
        "cut.jpg": (camera.path / "a.jpg").read_bytes()[:1000],
        "sound.wav": (camera.path / "sound.wav").read_bytes(),
        "empty": b"",
    }.get(name, b"<html>Welcome</html>")

    with serving_file(contents) as address:
        words = ["classify", "m.pipit", f"{address}/{name}", "--reconnect", 1]
        assert "trying again" not in camera.call(*words, status=1)[1]


def test_a_photo_from_a_server_is_decoded_as_a_file_is(camera):
    camera.magick("a.png -define tiff:tile-geometry=16x16 a.tif")
    photo = (camera.path / "a.tif").read_bytes()

    with serving_file(photo) as address:
        [frame] = camera.frames("classify", "m.pipit", f"{address}/a.tif?p=hunter2", "--frames", 1)
    assert (frame["classes"][0]["label"], frame["file"]) == ("green bottom", f"{address}/***")


@pytest.mark.parametrize("flags", ["-c:v libopenh264", "-c:v mpeg2video -bf 2", "-c:v mjpeg"])
def test_a_slow_decoder_skips_to_the_newest_frames(camera, flags):
    """The stream comes at once and ends in blue, and each of its packets takes 0.1 s to decode."""
    picture = "color=lime:s=96x64,drawbox=c=blue:t=fill:enable=gte(n\\,190)"
    camera.ffmpeg(f"-f lavfi -i {picture} -frames:v 200 -g 10 {flags} a.mkv")

    def answer(request):
        request.send_response(200)
        request.end_headers()
        request.wfile.write((camera.path / "a.mkv").read_bytes())

    with serving(answer) as address:
        words = ["m.pipit", address, "--json", "--reconnect", 0]
        slow = preloading(camera, "slow_decoder.c")
        output, messages = camera.call("classify", *words, status=1, env=slow)
    frames = [json.loads(line) for line in output.splitlines()]
    assert frames[-1]["classes"][0]["label"].startswith("blue")
    assert len(frames) < 100 < int(messages.split(" dropped")[0].split()[-1])
    assert min(frame["latency"] for frame in frames) >= 0.1


@contextlib.contextmanager
def sending(camera, address):
    words = [shutil.which("ffmpeg"), "-v", "quiet", "-re", "-stream_loop", "-1", "-i", "a.ts"]
    with subprocess.Popen(
        [*words, "-c", "copy", "-f", "mpegts", address], cwd=camera.path, stdin=subprocess.DEVNULL
    ) as sender:
        try:
            yield
        finally:
            sender.kill()


@pytest.mark.parametrize(("name", "index"), [("b.mp4", b"mfra"), ("b.mkv", b"\x1c\x53\xbb\x6b")])
def test_a_live_source_has_latencies_and_its_video_no_index(camera, name, index):
    address = f"udp://127.0.0.1:{free_port()}"
    camera.make_video("a.ts", frames=50, flags="-c:v libopenh264")
    with sending(camera, address):
        for source, is_live in ((address, True), ("a.ts", False)):
            frames = camera.frames("classify", "m.pipit", source, "--frames", 10, "-o", name)
            assert [frame.get("latency", -1) >= 0 for frame in frames] == [is_live] * 10
            assert (index not in (camera.path / name).read_bytes()) == is_live
            assert len(camera.labels(name)) == 10


def test_a_stream_that_is_cut_and_restarted(camera):
    address = f"udp://127.0.0.1:{free_port()}"
    camera.make_video("a.ts", frames=50, flags="-c:v libopenh264")

    def says(text):
        return any(text in line for line in process.stderr)

    with camera.start("classify", "m.pipit", address, "--json", "--reconnect", 4) as process:
        try:
            with sending(camera, address):
                assert json.loads(process.stdout.readline())["width"] == 96
            assert says("no picture arrives; reconnecting")
            with sending(camera, address):
                assert says("reconnected to")
            assert says("dropped, 1 reconnections")
            assert says("did not come back within 4 s")
            assert process.wait(10) == 1
        finally:
            process.kill()


def test_a_stream_that_starts_after_the_program(camera):
    address = f"tcp://127.0.0.1:{free_port()}"
    camera.make_video("a.ts", frames=50, flags="-c:v libopenh264")
    with camera.start("classify", "m.pipit", address, "--json", "--frames", 3) as process:
        assert "Connection refused; trying again" in process.stderr.readline()
        with sending(camera, f"{address}?listen=1"):
            output = process.communicate(timeout=60)[0]
    assert (process.returncode, len(output.splitlines())) == (0, 3)


def test_ctrl_c_ends_the_wait_for_a_camera(camera, dead_port):
    with camera.start("classify", "m.pipit", f"rtsp://127.0.0.1:{dead_port}") as process:
        assert "trying again" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
