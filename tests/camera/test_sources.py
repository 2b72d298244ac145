import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from tests.camera.conftest import level_in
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
    scores = camera.scores(".")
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
        ("missing.jpg", "cannot read missing.jpg: No such file"),
        ("nonesuch://camera", "Protocol not found"),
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
    assert (
        f"the number of its pixels is {side**2}, and the limit is {16384**2}"
        if name == "a.png"
        else f"its frame is {side}x{side}, and the limit is the pixels of 16384x16384"
    ) in messages


def test_a_video_stored_from_the_bottom_up(camera):
    flags = "-vf vflip -c:v rawvideo -pix_fmt bgr24 -flipped_raw_rgb 1"
    camera.make_video("a.avi", size="640x480", flags=flags)
    camera.call("classify", "m.pipit", "a.avi", "-o", "b.mp4")
    assert camera.labels("a.avi") == camera.labels("b.mp4") == ["green bottom"] * 12


@pytest.fixture
def echo(camera):
    """A model that letterboxes a frame, and gives each pixel's strongest colour as its class."""
    camera.here.model("(float[1,3,32,32] x) => (float[] y) { y = Identity(x) }")
    camera.here.compile("--decoder", "mask", "--fit", "letterbox")
    return camera


@pytest.mark.parametrize(
    ("name", "size", "flags", "shown"),
    [
        ("a.mp4", "64x64", "-vf setsar=2", (128, 64)),
        ("a.ts", "128x32", "-vf setsar=1/2 -c:v libopenh264", (128, 64)),
        ("a.mkv", "64x64", "-vf setsar=1 -aspect 2", (128, 64)),
        ("turned.mp4", "64x64", "-vf setsar=2", (64, 128)),
    ],
)
def test_pixels_that_are_not_square(echo, name, size, flags, shown):
    echo.make_video(name.replace("turned", "a"), size=size, flags=flags)
    if name == "turned.mp4":
        echo.ffmpeg("-display_rotation 90 -i a.mp4 -c copy turned.mp4")
    for output in ("b.mp4", "b.png"):
        frames = echo.frames("segment", "m.pipit", name, "-o", output)
        assert {(frame["width"], frame["height"]) for frame in frames} == {shown}
    assert Image.open(echo.path / "b.png").size == shown
    recorded = echo.frames("segment", "m.pipit", "b.mp4")[0]
    assert (recorded["width"], recorded["height"]) == shown


def test_a_letterbox_has_the_shape_that_a_player_shows(camera):
    camera.here.compile("--labels", "labels.txt", "--preset", "imagenet", "--fit", "letterbox")
    camera.make_video("square.mkv", size="128x64", flags="-c:v ffv1")
    camera.make_video("narrow.mkv", size="64x64", flags="-c:v ffv1 -vf setsar=2")
    square, narrow = (camera.scores(name) for name in ("square.mkv", "narrow.mkv"))
    np.testing.assert_allclose(narrow, square, atol=0.005)


def test_a_recording_does_not_distort_a_frame_of_another_shape(camera):
    for name, size in (("a.ts", "640x320"), ("b.ts", "320x320")):
        camera.make_video(name, size=size, flags="-c:v libopenh264")
    (camera.path / "c.ts").write_bytes(
        b"".join((camera.path / name).read_bytes() for name in ("a.ts", "b.ts"))
    )
    camera.call("classify", "m.pipit", "c.ts", "-o", "out.mkv")
    camera.ffmpeg("-i out.mkv -update 1 last.png")
    green = np.asarray(Image.open(camera.path / "last.png"))[240, :, 1] > 128
    assert list(np.flatnonzero(green)[[0, -1]]) == pytest.approx([160, 479], abs=2)


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("b.mkv", "-c:v ffv1"),
        ("b.mkv", "-c:v ffv1 -vf setsar=2"),
        ("b.nut", "-c:v rawvideo -pix_fmt gray16be"),
        ("b.png", ""),
        ("b.tif", "-pix_fmt gray16le"),
        ("b.pgm", ""),
    ],
)
def test_16_bit_grey_reaches_the_model_whole(thermometer, name, flags):
    Image.fromarray(np.full((16, 16), 30_001, np.uint16)).save(thermometer.path / "a.png")
    thermometer.ffmpeg(f"-i a.png {flags} {name}")
    [frame] = thermometer.frames("classify", "m.pipit", name, "-o", "out.jpg")
    assert level_in(frame) == pytest.approx(30_001, abs=0.1)


@pytest.mark.parametrize(
    ("pixels", "flags"), [("gray16le", "-c:v ffv1"), ("rgb24", "-c:v ffv1 -vf setsar=2")]
)
def test_a_video_calibrates_as_its_photo_does(camera, pixels, flags):
    camera.here.model(
        "(float[1,3,8,8] x) => (float[] y) { y = Conv(x, w) }",
        w=np.float32(np.random.default_rng(0).normal(size=(16, 3, 3, 3))),
    )
    # Eight bits would round this grey to black, and a square frame would get no border.
    level = np.full((16, 16), 100, np.uint16 if pixels == "gray16le" else np.uint8)
    Image.fromarray(level).save(camera.path / "a.png")
    Image.fromarray(level.repeat(2 if "setsar" in flags else 1, 1)).save(camera.path / "shown.png")
    camera.ffmpeg(f"-loop 1 -i a.png -frames:v 4 {flags} a.mkv")

    def calibrated(*sources):
        words = "compile m.onnx -o m.pipit --mean 0 --fit letterbox --fill 255 --precision int8"
        done = camera.here.call(*words.split(), *(f"--calibrate={name}" for name in sources))
        assert done.returncode == 0, done.stderr
        return (camera.path / "m.pipit").read_bytes()

    assert calibrated("a.mkv") == calibrated(*["shown.png"] * 4)
