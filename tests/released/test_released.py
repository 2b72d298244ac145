"""Each folder has files that a release of that format version wrote, with its answers.

They are never made again. In int8 and bf16, the tolerance covers rounding that differs by CPU.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.conformance.runner import error_of

FILES = sorted(Path(__file__).parent.glob("[0-9]*/*.pipit"))


@pytest.mark.parametrize("flags", [[], ["--kernels=reference"]], ids=["default", "reference"])
@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_a_released_file_gives_the_same_answers(here, file, flags):
    assert np.fromfile(file, "<u4", 3)[2] == int(file.parent.name)
    shutil.copy(file, here.path / "m.pipit")
    stored = np.load(file.with_suffix(".npz"))
    (output,) = here.run(stored["input"], flags=flags)
    assert error_of(output, stored["output"]) < stored.get("tolerance", 1e-5)
