import numpy as np
import pytest
from PIL import Image

from tests.conftest import LABELS, green_at_the_bottom


def top_classes(here, photo):
    return [
        line.split("%")[1].strip()
        for line in here.succeed("run", "m.pipit", photo).splitlines()[:5]
    ]


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.jpg", "RGB", {}),
        ("a.JPEG", "RGB", {"progressive": True}),
        ("cmyk.jpg", "CMYK", {}),
        ("a.png", "RGBA", {}),
        ("palette[0].png", "P", {}),
        ("odd-profile.png", "RGB", {"icc_profile": bytes(200)}),
        ("a.webp", "RGB", {}),
        ("a.bmp", "RGB", {}),
        ("label:a.png", "RGB", {}),
        ("png-by-content.jpg", "RGB", {"format": "png"}),
    ],
)
def test_formats(classifier, name, mode, options):
    green_at_the_bottom().convert(mode).save(classifier.path / name, **options)
    assert top_classes(classifier, name)[0] == "green bottom"


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pgm"])
def test_16_bit_grey_reaches_a_float_input_whole(here, name):
    here.model("(float[1,1,16,16] x) => (float[] y) { y = Flatten(x) }")
    here.compile("--mean", 0)
    grey = np.random.default_rng(0).integers(0, 2**16, (16, 16), np.uint16)
    Image.fromarray(grey).save(here.path / name)
    here.succeed("run", "m.pipit", name, "-o", "out")
    got = np.load(here.path / "out/output_0.npy").reshape(grey.shape)
    np.testing.assert_array_equal(np.rint(got * 257), grey)


def test_a_rotated_photo_is_turned_upright(classifier):
    exif = Image.Exif()
    exif[0x0112] = 6
    green_at_the_bottom().transpose(Image.Transpose.ROTATE_90).save(
        classifier.path / "a.jpg", exif=exif
    )
    assert top_classes(classifier, "a.jpg")[0] == "green bottom"


@pytest.mark.parametrize("shape", ["1,3,2,2", "1,2,2,3"])
def test_mean_and_std_are_in_pixel_units(here, shape):
    axes = "[2, 3]" if shape == "1,3,2,2" else "[1, 2]"
    here.model(
        f"(float[{shape}] x) => (float[] y) {{ y = ReduceMean<axes = {axes}, keepdims = 0>(x) }}",
        13,
    )
    here.compile("--mean", "10,20,30", "--std", "2")
    Image.new("RGB", (5, 7), (100, 50, 0)).save(here.path / "a.png")
    assert "class 0" in here.succeed("run", "m.pipit", "a.png", "-o", "out")
    np.testing.assert_allclose(
        np.load(here.path / "out" / "output_0.npy"), [[45, 15, -15]], atol=1e-3
    )


@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8-sig", "\r\n"), ("utf-8", "\r"), ("utf-8", " \n")]
)
def test_labels_as_editors_save_them(classifier, encoding, end):
    expected = (classifier.path / "m.pipit").read_bytes()
    (classifier.path / "labels.txt").write_bytes((end.join(LABELS) + 2 * end).encode(encoding))
    classifier.compile("--labels", "labels.txt", "--preset", "imagenet")
    assert (classifier.path / "m.pipit").read_bytes() == expected


def test_bad_photos_and_labels(classifier):
    green_at_the_bottom().resize((900, 600)).save(classifier.path / "a.jpg")
    whole = (classifier.path / "a.jpg").read_bytes()
    (classifier.path / "cut.jpg").write_bytes(whole[: len(whole) // 2])
    for name in ("cut.jpg", "labels.txt"):
        assert f"cannot read {name} as a photo" in classifier.fail("run", "m.pipit", name)

    (classifier.path / "labels.txt").write_text("\n".join(LABELS), "utf-16")
    assert "save it as UTF-8" in classifier.fail(
        "compile", "m.onnx", "-o", "m.pipit", "--labels", "labels.txt"
    )
    (classifier.path / "labels.txt").write_text("\n".join(["name", *LABELS]))
    assert "6 classes but 7 labels" in classifier.fail(
        "compile", "m.onnx", "-o", "m.pipit", "--labels", "labels.txt", "--preset", "imagenet"
    )
    classifier.compile()
    assert "--preset imagenet" in classifier.fail("run", "m.pipit", "a.jpg")
