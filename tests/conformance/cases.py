"""Small graphs that other runtimes have got wrong; cases/README.md gives the rule behind each."""

from pathlib import Path

import numpy as np
import onnx

from tests.conformance.runner import Runner, error_of

FOLDER = Path(__file__).with_name("cases")
CASES = sorted(model.parent for model in FOLDER.glob("*/model.onnx"))


def worst_error(runner: Runner, folder: Path) -> float:
    inputs, expected = (
        [np.load(file) for file in sorted(folder.glob(f"{kind}_*.npy"))]
        for kind in ("input", "output")
    )
    names = [value.name for value in onnx.load(folder / "model.onnx").graph.input]
    results = runner.run(folder / "model.onnx", dict(zip(names, inputs, strict=True)))
    return max(
        error_of(*pair) for got in results.values() for pair in zip(got, expected, strict=True)
    )
