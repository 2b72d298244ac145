"""A model gets the pixels that it was made for, or the flags are refused with the right ones."""

import numpy as np
import onnx
import pytest

from tests.vision.frames import take_frame

RAMP = np.arange(256, dtype=np.uint8).reshape(16, 16)


def input_for(here, pixels):
    return take_frame(here.path / "m.pipit", "grey", pixels.shape[::-1], [pixels])["input"]


def refusal(here, *flags):
    return here.fail("compile", "m.onnx", "-o", "m.pipit", *flags)


def save_quantized(here, scale, zero_point):
    here.model(
        f"""({zero_point.dtype}[1,1,16,16] x) => (float[] y) {{
            real = DequantizeLinear(x, scale, zero) y = Flatten(real) }}""",
        scale=np.float32(scale),
        zero=zero_point,
    )


@pytest.mark.parametrize(
    ("scale", "zero_point"),
    [(1 / 128, np.uint8(128)), (1 / 255, np.int8(-128)), (0.0187, np.int8(-14)), (1, np.int8(0))],
)
def test_a_byte_input_gets_raw_pixels_by_default(here, scale, zero_point):
    save_quantized(here, scale, zero_point)
    here.compile("--decoder", "classes")
    lowest = np.iinfo(zero_point.dtype).min
    np.testing.assert_array_equal(input_for(here, RAMP)[0, 0], RAMP.astype(int) + lowest)


@pytest.mark.parametrize(
    ("flags", "cause"), [(["--std", 2], "would saturate"), (["--std", 9000], "few levels")]
)
def test_numbers_that_do_not_suit_a_byte_input_are_refused(here, flags, cause):
    save_quantized(here, 1 / 128, np.uint8(128))
    message = refusal(here, *flags)
    assert cause in message
    assert "--mean 128 --std 128" in message


def test_a_float_input_that_is_quantized_at_once_must_not_saturate(here):
    here.model(
        """(float[1,1,16,16] x) => (float[] y) { q = QuantizeLinear(x, scale, zero)
            real = DequantizeLinear(q, scale, zero) y = Flatten(real) }""",
        scale=np.float32(1 / 255),
        zero=np.uint8(0),
    )
    assert "--mean 0 --std 255" in refusal(here, "--decoder", "classes")
    here.compile("--decoder", "classes", "--std", 255)


@pytest.fixture
def small_classifier(here):
    return here.model("(float[1,3,8,8] x) => (float[] y) { f = Flatten(x) y = Softmax(f) }")


@pytest.mark.usefixtures("small_classifier")
@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (
            ["--mean", "0.485,0.456,0.406", "--std", "0.229,0.224,0.225"],
            "--mean 123.675,116.28,103.53 --std 58.395,57.12,57.375",
        ),
        (["--mean", 0.5, "--std", 0.5], "--mean 127.5 --std 127.5"),
        (["--mean", 0.5, "--std", 1], "--mean 127.5 --std 255"),
        (["--preset", "imagenet", "--std", 0.25], "give --std 63.75"),
        (["--mean", 127.5, "--std", 0.0078125], "give --std 128"),
    ],
)
def test_numbers_for_another_scale_are_refused_with_the_right_ones(here, flags, advice):
    assert advice in refusal(here, *flags)


def test_the_yolo_preset_serves_a_classifier(here, small_classifier):
    here.compile("--preset", "yolo")
    # Ultralytics keeps the central square, and divides by 255.
    picture = np.zeros((8, 24), np.uint8)
    picture[:, 8:16] = 51
    np.testing.assert_allclose(input_for(here, picture), 0.2, atol=1e-6)

    onnx.helper.set_model_props(small_classifier, {"stride": "32"})
    onnx.save(small_classifier, here.path / "m.onnx")
    assert "YOLOv5 classifier" in refusal(here, "--preset", "yolo")


@pytest.mark.usefixtures("small_classifier")
@pytest.mark.parametrize(("mean", "std"), [(0, 0.25), (31.1, 0.389), (0, 1 / 257)])
def test_a_small_std_serves_deeper_pixels(here, mean, std):
    here.compile("--mean", mean, "--std", std)
    got = input_for(here, np.full((8, 8), 40, np.uint8))
    np.testing.assert_allclose(got, (40 - mean) / std, rtol=1e-5)
