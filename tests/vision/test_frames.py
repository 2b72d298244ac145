import numpy as np
import pytest
from PIL import Image

from tests.vision.frames import FORMATS, planes_of, take_frame

NUMBERS = np.random.default_rng(0)


def compile_for(here, shape, *flags, kind="float"):
    here.model(f"({kind}{list(shape)} x) => ({kind}[] y) {{ y = Identity(x) }}")
    here.compile("--mean", 0, *flags)
    return here.path / "m.pipit"


def noise(*shape):
    return NUMBERS.integers(0, 256, shape, np.uint8)


def random_frame(name, width, height, bt709=0, full_range=0):
    """Its planes, and its RGB by the standards' own coefficients, with the nearest chroma."""
    if name == "grey16":
        grey = NUMBERS.integers(0, 2**16, (height, width))
        return planes_of(name, grey, grey, grey), np.dstack([grey / 257] * 3)
    if name in FORMATS[4:]:
        rgb = noise(height, width, 3) if name != "grey" else noise(height, width, 1).repeat(3, -1)
        return planes_of(name, *rgb.transpose(2, 0, 1)), rgb
    down = 2 if name in ("nv12", "i420") else 1
    y, (u, v) = noise(height, width), noise(2, -(-height // down), -(-width // 2))
    cb, cr = (c.repeat(down, 0).repeat(2, 1)[:height, :width] - 128.0 for c in (u, v))
    luma = y if full_range else np.maximum(y - 16.0, 0) * 255 / 219
    rv, gu, gv, bu = (1.5748, 0.1873, 0.4681, 1.8556) if bt709 else (1.402, 0.3441, 0.7141, 1.772)
    chroma = np.stack([rv * cr, -gu * cb - gv * cr, bu * cb], -1) * (1 if full_range else 255 / 224)
    return planes_of(name, y, u, v), np.clip(luma[..., None] + chroma, 0, 255)


def bilinear(image, width, height):
    for axis, size in ((0, height), (1, width)):
        last = image.shape[axis] - 1
        at = np.clip((np.arange(size) + 0.5) * (last + 1) / size - 0.5, 0, last)
        low, high = (image.take(np.minimum(at.astype(int) + i, last), axis) for i in (0, 1))
        share = np.expand_dims(at % 1, (1 - axis, 2))
        image = low * (1 - share) + high * share
    return image


def antialiased(image, width, height):
    channels = (Image.fromarray(image[..., c].astype(np.float32)) for c in range(3))
    return np.stack([c.resize((width, height), Image.Resampling.BILINEAR) for c in channels], -1)


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(("flag", "resize"), [("bilinear", bilinear), ("antialias", antialiased)])
def test_every_format_at_odd_sizes(here, monkeypatch, name, flag, resize):
    model = compile_for(here, (1, 3, 37, 301), "--filter", flag)
    sizes = [(1, 1), (301, 37), (127, 95), (1001, 150), (2047, 9), (64, 48)]
    for index, size in enumerate(sizes):
        monkeypatch.setenv("PIPIT_MAX_ISA", ("avx512", "avx2", "baseline")[index % 3])
        colours = {"bt709": index % 2, "full_range": index // 2 % 2}
        planes, rgb = random_frame(name, *size, **colours)
        got = take_frame(model, name, size, planes, gap=index % 2 * 13, **colours)["input"]
        np.testing.assert_allclose(got[0].transpose(1, 2, 0), resize(rgb, 301, 37), atol=0.05)


@pytest.mark.parametrize("isa", ["avx512", "avx2", "baseline"])
def test_every_level_of_16_bit_grey_is_kept(here, monkeypatch, isa):
    monkeypatch.setenv("PIPIT_MAX_ISA", isa)
    model = compile_for(here, (1, 1, 255, 259))
    grey = np.arange(255 * 259).reshape(255, 259) % 2**16
    got = take_frame(model, "grey16", (259, 255), planes_of("grey16", grey, grey, grey), gap=1)
    np.testing.assert_array_equal(np.rint(got["input"][0, 0] * 257), grey)


def test_a_pixel_wider_than_the_working_buffer(here):
    model = compile_for(here, (1, 5, 2, 3), "--filter", "antialias")
    planes, rgb = random_frame("nv12", 4001, 40)
    got = take_frame(model, "nv12", (4001, 40), planes)["input"][0]
    np.testing.assert_allclose(got, antialiased(rgb, 2, 5), atol=0.05)


@pytest.mark.parametrize(("anchor", "top"), [("centre", 14), ("corner", 0)])
def test_a_letterbox_of_a_region_into_one_slot(here, anchor, top):
    flags = ["--anchor", anchor, "--fill", 114, "--channels", "bgr", "--std", "1,2,4"]
    model = compile_for(here, (2, 64, 64, 3), *flags)
    planes, rgb = random_frame("i420", 200, 120)
    reply = take_frame(model, "i420", (200, 120), planes, region=[31, 7, 160, 90], slot=1)
    expected = np.full((64, 64, 3), 114.0)
    expected[top : top + 36] = bilinear(rgb[7:97, 31:191], 64, 36)
    np.testing.assert_allclose(reply["input"][1], expected[..., ::-1] / [1, 2, 4], atol=0.05)
    assert reply["map"] == pytest.approx([2.5, 2.5, 31, 7 - 2.5 * top])


def test_a_centre_crop_is_torchvisions(here):
    model = compile_for(here, (1, 3, 224, 224), "--crop", 0.875, "--filter", "antialias")
    rgb = noise(375, 500, 3)
    got = take_frame(model, "rgb", (500, 375), [rgb.reshape(375, -1)])["input"][0]
    expected = Image.fromarray(rgb).resize((341, 256), Image.Resampling.BILINEAR)
    assert np.abs(got.transpose(1, 2, 0).round() - expected.crop((58, 16, 282, 240))).max() <= 1


@pytest.mark.parametrize("kind", ["float", "float16", "uint8", "int32"])
def test_grey_inputs_of_each_type(here, kind):
    model = compile_for(here, (1, 1, 20, 30), kind=kind)
    rgb = noise(20, 30, 3)
    got = take_frame(model, "rgb", (30, 20), [rgb.reshape(20, -1)])["input"][0, 0]
    np.testing.assert_allclose(
        got, rgb @ [0.299, 0.587, 0.114], atol=0.51 if "int" in kind else 0.07
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"region": [4, 0, 5, 5]}, "region of 5x5 at 4, 0 is not inside the frame of 8x6"),
        ({"region": [1, 1, 0, 0]}, "not inside"),
        ({"slot": 1}, "no slot 1 in a batch of 1"),
        ({"strides": [23]}, "stride is under a line's 24 bytes"),
        ({"format": 0}, "plane 1 of the frame is null"),
        ({"width": 40000}, "sides are from 1 to 32768"),
    ],
)
def test_a_wrong_call_is_refused(here, change, message):
    with pytest.raises(ValueError, match=message):
        take_frame(compile_for(here, (1, 3, 4, 4)), "rgb", (8, 6), [noise(6, 24)], **change)
