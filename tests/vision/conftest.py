import pytest
from PIL import Image


@pytest.fixture
def photo(here):
    Image.new("RGB", (64, 64)).save(here.path / "a.png")
    return "a.png"
