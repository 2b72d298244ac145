import contextlib
import json
import os
import shutil
import socket
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from tests.conftest import green_at_the_bottom


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.JPG", "RGB", {"progressive": True}),
        ("é t:é 100%d.jpeg", "RGB", {"subsampling": 0}),
        ("cmyk.jpg", "CMYK", {}),
        ("a.png", "RGBA", {}),
        ("palette[0].png", "P", {}),
        ("a.webp", "RGB", {}),
        ("a.gif", "P", {}),
        ("a.tif", "RGB", {"dpi": (300, 300)}),
        ("png-by-content.jpg", "RGB", {"format": "png"}),
    ],
)
def test_photos_as_people_have_them(camera, name, mode, options):
    green_at_the_bottom().convert(mode).save(camera.path / name, **options)
    assert camera.labels(name) == ["green bottom"]
    assert "green bottom" in camera.call("classify", "m.pipit", name)[0]


def test_grey_photos_of_8_and_16_bits_agree(camera):
    grey = np.asarray(green_at_the_bottom().convert("L"))
    Image.fromarray(grey).save(camera.path / "8.png")
    Image.fromarray(grey).save(camera.path / "8.jpg", quality=100)
    Image.fromarray(grey * np.uint16(257)).save(camera.path / "16.png")
    scores = [
        [found["score"] for found in frame["classes"]]
        for frame in camera.frames("classify", "m.pipit", ".")
    ]
    assert len(scores) == 3
    np.testing.assert_allclose(scores, [scores[0]] * 3, atol=0.003)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_exif_orientation(camera, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    pixels = np.zeros((400, 600, 3), np.uint8)
    pixels[:200, :300] = pixels[200:, 300:, 0] = 250
    Image.fromarray(pixels).save(camera.path / "a.jpg", exif=exif)
    camera.call("classify", "m.pipit", "a.jpg", "-o", "b.png")
    upright, drawn = (
        ImageOps.exif_transpose(Image.open(camera.path / name)) for name in ("a.jpg", "b.png")
    )
    assert drawn.size == upright.size
    assert np.abs(np.int16(drawn) - upright).mean() < 20


def test_a_phones_video_is_turned_upright(camera):
    camera.make_video("flat.mp4", flags="-vf transpose=clock")
    camera.ffmpeg("-display_rotation 90 -i flat.mp4 -c copy phone.mp4")
    camera.call("classify", "m.pipit", "phone.mp4", "-o", "out.mp4")
    assert camera.labels("phone.mp4") == ["green bottom"] * 12
    assert camera.frames("classify", "m.pipit", "out.mp4")[0]["width"] == 96


def test_a_stream_that_changes_size(camera):
    for name, size in (("a.ts", "96x64"), ("b.ts", "160x90")):
        camera.make_video(name, size=size, flags="-c:v libopenh264")
    (camera.path / "c.ts").write_bytes(
        b"".join((camera.path / name).read_bytes() for name in ("a.ts", "b.ts"))
    )
    frames = camera.frames("classify", "m.pipit", "c.ts", "-o", "out.mkv")
    assert [frame["width"] for frame in frames] == [96] * 12 + [160] * 12
    assert [frame["time"] for frame in frames] == pytest.approx(np.arange(24) / 25)
    assert {frame["classes"][0]["label"] for frame in frames} == {"green bottom"}
    assert len(camera.labels("out.mkv")) == 24


@pytest.mark.parametrize(("name", "flags"), [("a.mjpeg", ""), ("a.mjpg", "-f mpjpeg")])
def test_motion_jpeg_gives_every_frame(camera, name, flags):
    camera.make_video(name, flags=flags)
    assert len(camera.labels(name)) == 12


def test_a_folder_goes_on_past_a_broken_photo(camera):
    (camera.path / "in").mkdir()
    for name in ("a.png", "b.jpg", "c.PNG"):
        green_at_the_bottom().resize((900, 600)).save(camera.path / "in" / name)
    whole = (camera.path / "in/b.jpg").read_bytes()
    for name in ("b.jpg", "._a.png", "notes.txt"):
        (camera.path / "in" / name).write_bytes(whole[: len(whole) // 2])
    messages = camera.call("classify", "m.pipit", "in", "-o", "out", status=1)[1]
    assert "cannot read in/b.jpg" in messages.splitlines()[-1]
    assert sorted(file.name for file in (camera.path / "out").iterdir()) == ["a.png", "c.PNG"]


@pytest.mark.parametrize(("name", "flags"), [("a.mp4", "-movflags faststart"), ("a.mkv", "")])
def test_a_video_that_is_cut_short(camera, name, flags):
    camera.ffmpeg(f"-f lavfi -i testsrc=d=4 {flags} {name}")
    whole = (camera.path / name).read_bytes()
    (camera.path / name).write_bytes(whole[: len(whole) // 2])
    output, messages = camera.call("classify", "m.pipit", name, "--json", "-o", "b.mp4", status=1)
    assert f"{name} is damaged" in messages
    assert len(camera.labels("b.mp4")) == len(output.splitlines()) > 10


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("/dev/video977", "cannot read /dev/video977: No such file"),
        ("missing.mp4", "cannot read missing.mp4: No such file"),
        ("labels.txt", "cannot read labels.txt"),
        (".", "has no photos"),
    ],
)
def test_sources_without_pictures(camera, source, message):
    assert message in camera.call("classify", "m.pipit", source, "-o", "out.mp4", status=1)[1]
    assert not (camera.path / "out.mp4").exists()


def png_header(width, height):
    def chunk(contents):
        return (len(contents) - 4).to_bytes(4) + contents + zlib.crc32(contents).to_bytes(4)

    header = b"IHDR" + width.to_bytes(4) + height.to_bytes(4) + bytes([16, 6, 0, 0, 0])
    chunks = (header, b"IDAT" + zlib.compress(bytes(1000)), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))


@pytest.mark.parametrize("side", [16400, 30000])
@pytest.mark.parametrize("name", ["a.png", "a.mkv", "a.y4m"])
def test_a_frame_over_the_limit_is_refused(camera, name, side):
    (camera.path / "a.y4m").write_text(f"YUV4MPEG2 W{side} H{side} F25:1\nFRAME\n")
    (camera.path / "a.png").write_bytes(png_header(side, side))
    # The container says that its frames are small.
    (camera.path / "pictures").write_bytes(png_header(64, 64) * 3)
    camera.ffmpeg("-v quiet -f png_pipe -i pictures -c copy a.mkv")
    video = (camera.path / "a.mkv").read_bytes()
    (camera.path / "a.mkv").write_bytes(video.replace(png_header(64, 64), png_header(side, side)))
    messages = camera.call("classify", "m.pipit", name, status=1)[1]
    assert f"its frame is {side}x{side}, and the limit is the pixels of 16384x16384" in messages


def test_a_video_stored_from_the_bottom_up(camera):
    flags = "-vf vflip -c:v rawvideo -pix_fmt bgr24 -flipped_raw_rgb 1"
    camera.make_video("a.avi", size="640x480", flags=flags)
    camera.call("classify", "m.pipit", "a.avi", "-o", "b.mp4")
    assert camera.labels("a.avi") == camera.labels("b.mp4") == ["green bottom"] * 12


def test_frames_outlive_a_camera_that_is_unplugged(camera):
    source, library = Path(__file__).with_name("unplugged_camera.c"), camera.path / "camera.so"
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
    preload = {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    words = ["m.pipit", "/dev/video977", "--json", "-o", "b.png", "--reconnect", 0]
    output, messages = camera.call("classify", *words, status=1, env=os.environ | preload)
    assert "/dev/video977 was lost" in messages
    labels = {json.loads(line)["classes"][0]["label"] for line in output.splitlines()}
    assert labels in ({"green top"}, {"green bottom"})
    assert Image.open(camera.path / "b.png").getpixel((640, 360)) == pytest.approx(
        (0, 255, 0), abs=3
    )


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def test_a_message_keeps_the_password_to_itself(camera):
    source = f"rtsp://admin:hunter2@127.0.0.1:{free_port()}/stream"
    messages = camera.call("classify", "m.pipit", source, status=1)[1]
    assert "cannot read rtsp://admin:***@127.0.0.1" in messages
    assert "hunter2" not in messages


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
