"""Small graphs that other runtimes have got wrong; cases/README.md gives the rule behind each."""

from pathlib import Path

import numpy as np
import onnx
import pytest

from tests.conformance.runner import RefusedError, error_of

CASES = sorted(path.parent for path in Path(__file__).parent.glob("cases/*/model.onnx"))
NEEDS_INT8 = "int8_no_saturation"


def read(folder, kind):
    return [np.load(file) for file in sorted(folder.glob(f"{kind}_*.npy"))]


def run_case(runner, folder):
    names = [value.name for value in onnx.load(folder / "model.onnx").graph.input]
    return runner.run(folder / "model.onnx", dict(zip(names, read(folder, "input"), strict=True)))


@pytest.mark.parametrize("folder", [c for c in CASES if c.name != NEEDS_INT8], ids=lambda c: c.name)
def test_case(runner, folder):
    for target, outputs in run_case(runner, folder).items():
        for got, expected in zip(outputs, read(folder, "output"), strict=True):
            assert error_of(got, expected) <= 1e-4, target


def test_integer_convolution_is_refused_by_name(runner):
    with pytest.raises(RefusedError, match="QLinearConv is not supported"):
        run_case(runner, CASES[0].with_name(NEEDS_INT8))
