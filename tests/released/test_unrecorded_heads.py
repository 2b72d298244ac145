"""The files in heads/ were written before the compiler recorded a head, and are never made again.

Each keeps its meaning, unless that was a wrong result.
"""

from pathlib import Path

import pytest
from PIL import Image

FOLDER = Path(__file__).parent / "heads"


@pytest.fixture
def photo(here):
    Image.new("RGB", (32, 32), (140, 204, 153)).save(here.path / "a.png")
    return "a.png"


@pytest.mark.parametrize(
    ("name", "first_line"),
    [
        ("logits", " 85.7%  class 1"),
        ("log_softmax", " 85.7%  class 1"),
        ("sigmoid", " 98.2%  class 1"),
        ("quantized_softmax", " 89.8%  class 1"),
        # Its logits are (pixel - 128) / 128, for each colour.
        ("byte_input", " 43.9%  class 1"),
        ("yolov8", " 90.0%  class 1 from (11, 12) to (21, 20)"),
    ],
)
def test_a_file_without_a_head_is_decoded(here, photo, name, first_line):
    assert here.succeed("run", FOLDER / f"{name}.pipit", photo).splitlines()[0] == first_line


@pytest.mark.parametrize(
    ("name", "message"), [("pose", "a score of 2000%"), ("fractions", "a box in fractions")]
)
def test_a_head_that_was_misread_is_an_error(here, photo, name, message):
    assert message in here.fail("run", FOLDER / f"{name}.pipit", photo)
