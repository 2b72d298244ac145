"""A photo gives the same result in pipit and in pipit-camera, however it was saved."""

import os
import subprocess

import numpy as np
import pytest
from PIL import Image

from tests.camera import heif

# It has no symmetry, and no pure colour that a wrong conversion could leave as it is.
COLOURS = np.uint8(
    [[[200, 40, 40], [40, 180, 60], [30, 60, 210]], [[220, 200, 50], [128] * 3, [20] * 3]]
)
PICTURE = COLOURS.repeat(64, 0).repeat(64, 1)


@pytest.fixture
def viewer(camera):
    """Its model samples the middle of each patch of PICTURE, which is in picture.png."""
    camera.here.model("(float[1,2,3,3] x) => (float[1,18] y) { y = Flatten(x) }")
    camera.here.compile("--std", 255, "--decoder", "classes")
    Image.fromarray(PICTURE).save(camera.path / "picture.png")
    return camera


def check_both_programs(viewer, name, expected=COLOURS):
    listed = viewer.here.succeed("run", "m.pipit", name, "-o", "out").splitlines()[:5]
    seen = 255 * np.load(viewer.path / "out/output_0.npy").reshape(COLOURS.shape)
    np.testing.assert_allclose(seen, expected, atol=5)
    also_listed = viewer.call("classify", "m.pipit", name)[0].splitlines()[1:]
    assert [line.split() for line in also_listed] == [line.split() for line in listed]


@pytest.mark.parametrize(
    "words",
    [
        "-interlace plane a.jpg",
        "-colorspace CMYK a.jpg",
        "PNG8:a.png",
        "PNG64:a.png",
        "-interlace PNG a.png",
        "-set gamma 1 -define png:include-chunk=gAMA PNG24:a.png",
        "a.webp",
        "a.gif",
        "-type TrueColor a.bmp",
        "-compress RLE -type Palette BMP3:a.bmp",
        "-type TrueColor -define tiff:tile-geometry=48x48 a.tif",
        "-type TrueColor -compress JPEG a.tif",
        "-type TrueColor -compress JPEG -colorspace YCbCr a.tif",
        "-type TrueColor -depth 16 -define tiff:endian=msb -interlace plane a.tif",
        "-colorspace CMYK a.tif",
        "-rotate -90 -orient RightTop a.tif",
        "( +clone -negate ) a.tif",
        "a.avif",
        "-depth 10 a.avif",
        "a.heic",
        "-depth 10 a.heic",
    ],
)
def test_formats(viewer, words):
    viewer.magick(f"picture.png {words}")
    name = words.split()[-1].split(":")[-1]
    check_both_programs(viewer, name)
    (viewer.path / name).rename(viewer.path / "no-extension")
    check_both_programs(viewer, "no-extension")


def test_bigtiff(viewer):
    viewer.magick("picture.png TIFF64:a.tif")
    check_both_programs(viewer, "a.tif")


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.tif"])
def test_an_exif_turn_in_each_format(viewer, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PICTURE)).save(viewer.path / name, exif=exif)
    check_both_programs(viewer, name)


@pytest.mark.parametrize("place", [b"\xff\xdb", b"\xff\xda", b"\xff\xd9", None])
def test_a_jpeg_with_padding(viewer, place):
    Image.fromarray(PICTURE).save(viewer.path / "a.jpg")
    whole = (viewer.path / "a.jpg").read_bytes()
    at = whole.index(place) if place else len(whole)
    padded = whole[:at] + bytes(100) + whole[at:]
    (viewer.path / "a.jpg").write_bytes(padded)
    check_both_programs(viewer, "a.jpg")
    # The harmless warning about the padding must not hide the one about a missing end.
    (viewer.path / "a.jpg").write_bytes(padded[:-300])
    assert "premature end" in viewer.here.fail("run", "m.pipit", "a.jpg").lower()


@pytest.mark.parametrize(
    ("stored", "turns", "orientation"),
    [
        (PICTURE, [], 1),
        (np.rot90(PICTURE), [heif.box(b"irot", b"\3")], 6),
        (np.rot90(PICTURE, 2), [heif.box(b"irot", b"\2")], 3),
        (PICTURE[:, ::-1], [heif.box(b"imir", b"\1")], 2),
        (np.rot90(PICTURE[:, ::-1]), [heif.box(b"irot", b"\3"), heif.box(b"imir", b"\1")], 5),
    ],
)
def test_a_phones_heic_is_turned_once(viewer, stored, turns, orientation):
    Image.fromarray(stored).save(viewer.path / "stored.png")
    viewer.magick("stored.png -crop 64x64 +repage +adjoin tile%d.heic")
    tiles = [(viewer.path / f"tile{index}.heic").read_bytes() for index in range(6)]
    photo = heif.grid_of(tiles, 64, stored.shape[1::-1], turns, orientation)
    for name in ("a.HEIC", "no-extension"):
        (viewer.path / name).write_bytes(photo)
        check_both_programs(viewer, name)


@pytest.mark.parametrize(
    "ending", ["jpg", "png", "webp", "tif", "bmp", "gif", "ppm", "avif", "heic"]
)
def test_a_truncated_photo_is_an_error(viewer, ending):
    noise = np.random.default_rng(0).integers(0, 256, PICTURE.shape, np.uint8)
    Image.fromarray(noise).save(viewer.path / "noise.png")
    name = f"a.{ending}"
    viewer.magick(f"noise.png {name}")
    whole = (viewer.path / name).read_bytes()
    (viewer.path / name).write_bytes(whole[: len(whole) * 3 // 4])
    message = viewer.here.fail("run", "m.pipit", name).removeprefix("pipit: ")
    assert message.startswith(f"cannot read {name} as a photo: ")
    assert viewer.call("classify", "m.pipit", name, status=1)[1] == f"pipit-camera: {message}"


@pytest.mark.parametrize("name", ["a.jpg", "drawing"])
@pytest.mark.parametrize(
    "script",
    [
        '<svg xmlns="http://www.w3.org/2000/svg" width="8" height="8"></svg>',
        "%!PS-Adobe-3.0\nshowpage\n",
        "push graphic-context\nviewbox 0 0 8 8\npop graphic-context\n",
    ],
)
def test_a_script_is_no_photo(viewer, name, script):
    (viewer.path / name).write_text(script)
    assert "no JPEG, PNG or other" in viewer.here.fail("run", "m.pipit", name)
    assert f"cannot read {name}" in viewer.call("classify", "m.pipit", name, status=1)[1]


def through_a_pipe(viewer, name, *flags):
    with subprocess.Popen(["cat", name], cwd=viewer.path, stdout=subprocess.PIPE) as sender:
        return viewer.call("classify", "m.pipit", "/dev/stdin", *flags, stdin=sender.stdout)[0]


@pytest.mark.parametrize("name", ["a.tif", "a.jpg"])
def test_a_photo_through_a_pipe(viewer, name):
    viewer.magick(f"picture.png -type TrueColor -define tiff:tile-geometry=48x48 {name}")
    piped = through_a_pipe(viewer, name)
    assert piped.replace("/dev/stdin", name) == viewer.call("classify", "m.pipit", name)[0]


@pytest.mark.parametrize("codec", ["mjpeg", "png", "ppm"])
def test_a_series_of_photos_is_a_video(viewer, codec):
    viewer.make_video("series", flags=f"-f image2pipe -c:v {codec}")
    assert len(through_a_pipe(viewer, "series", "--json").splitlines()) == 12
    assert len(viewer.frames("classify", "m.pipit", "series")) == 12


@pytest.mark.parametrize("compression", ["raw", "packbits", "deflate"])
@pytest.mark.parametrize("sampling", ["yuv420p", "yuv422p", "yuv444p"])
def test_a_tiff_in_ycbcr(viewer, sampling, compression):
    viewer.ffmpeg(f"-i picture.png -pix_fmt {sampling} -compression_algo {compression} a.tif")
    check_both_programs(viewer, "a.tif")


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("name", "mode"), [("a.tif", "YCbCr"), ("a.jpg", "RGB")])
def test_each_orientation(viewer, name, mode, orientation):
    upright = PICTURE.swapaxes(0, 1) if orientation > 4 else PICTURE
    flips = [(), (1,), (0, 1), (0,), (), (0,), (0, 1), (1,)][orientation - 1]
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(np.flip(upright, flips)).convert(mode).save(viewer.path / name, exif=exif)
    check_both_programs(viewer, name)


def test_a_truncated_tiff_in_ycbcr_is_an_error(viewer):
    Image.fromarray(PICTURE).convert("YCbCr").save(viewer.path / "a.tif")
    (viewer.path / "a.tif").write_bytes((viewer.path / "a.tif").read_bytes()[:-5000])
    assert "cannot read a.tif as a photo" in viewer.here.fail("run", "m.pipit", "a.tif")


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        (np.float32(200), "float"),
        (np.float32(-0.5), "float"),
        (np.float32("nan"), "float"),
        (np.int32(200), "integers of 32 bits"),
    ],
)
def test_a_tiff_without_a_known_white_is_refused(viewer, sample, message):
    grey = np.zeros((8, 8), sample.dtype)
    grey[-1, -1] = sample
    Image.fromarray(grey).save(viewer.path / "a.tif")
    assert message in viewer.here.fail("run", "m.pipit", "a.tif")


def test_a_tiff_of_floats_from_0_to_1(viewer):
    Image.fromarray(np.float32(PICTURE[..., 0] / 220)).save(viewer.path / "a.tif")
    check_both_programs(viewer, "a.tif", (COLOURS[..., :1] / 220 * 255).repeat(3, 2))


@pytest.mark.parametrize("flags", ["", "-interlace plane", "-colorspace CMYK"])
@pytest.mark.parametrize("missing", [1, 2])
def test_a_jpeg_without_its_end_marker(viewer, flags, missing):
    viewer.magick(f"picture.png {flags} a.jpg")
    (viewer.path / "a.jpg").write_bytes((viewer.path / "a.jpg").read_bytes()[:-missing])
    check_both_programs(viewer, "a.jpg")


@pytest.mark.parametrize("flags", ["-interlace plane", "-define jpeg:arithmetic-coding=true"])
def test_an_end_marker_hides_no_truncation(viewer, flags):
    viewer.magick(f"-seed 1 picture.png +noise Random {flags} a.jpg")
    (viewer.path / "a.jpg").write_bytes((viewer.path / "a.jpg").read_bytes()[:-1000])
    assert "premature end" in viewer.here.fail("run", "m.pipit", "a.jpg").lower()


@pytest.mark.parametrize("name", ["a.jpg", "a.tif", "a.webp", "a.avif", "a.heic", "a.jp2"])
def test_no_temporary_file_is_made_that_a_signal_could_leave(viewer, monkeypatch, name):
    viewer.magick(f"picture.png {name}")
    folder = viewer.path / "temporary"
    folder.mkdir()
    os.utime(folder, (0, 0))
    monkeypatch.setenv("TMPDIR", str(folder))
    check_both_programs(viewer, name)
    assert folder.stat().st_mtime == 0


@pytest.mark.parametrize("profile", [None, np.random.default_rng(0).bytes(5000)], ids=["", "icc"])
@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.webp"])
def test_an_animation_is_a_video(viewer, name, profile):
    first, *rest = (Image.fromarray(np.roll(PICTURE, 64 * step, 1)) for step in range(3))
    first.save(
        viewer.path / name, save_all=True, append_images=rest, duration=100, icc_profile=profile
    )
    assert len(set(viewer.labels(name))) == len(viewer.labels(name)) == 3
