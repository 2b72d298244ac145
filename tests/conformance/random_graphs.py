"""Compares Pipit with unoptimised ONNX Runtime on random graphs."""

import argparse
import sys

import numpy as np
import onnxruntime
from onnx.reference import ReferenceEvaluator

from tests.conformance.graph_generator import FrameGenerator, Generator
from tests.conformance.graph_recipes import FRAME_RECIPES, RECIPES
from tests.conformance.roundings import are_near_ties, with_roundings
from tests.conformance.runner import (
    CPU_TARGETS,
    ONEDNN_TARGETS,
    RefusedError,
    Runner,
    Target,
    error_of,
)

TOLERANCE = 1e-4
QUANTIZED_TOLERANCE = 0.02
# The reference kernels would take seconds for each.
FRAME_TARGETS = (*ONEDNN_TARGETS, *(Target("simd", threads) for threads in (1, 2, 5)))


def run_onnxruntime(model: bytes, feed: dict[str, np.ndarray]) -> list[np.ndarray]:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return list(onnxruntime.InferenceSession(model, options).run(None, feed))


def worst_error(outputs: list[np.ndarray], expected: list[np.ndarray]) -> float:
    return max(
        error_of(got, np.asarray(right)) for got, right in zip(outputs, expected, strict=True)
    )


def check(
    runner: Runner,
    seed: int,
    tolerance: float = TOLERANCE,
    *,
    frames: bool = False,
    quantized: bool = False,
) -> str:
    """What went wrong with the graph of this seed, or nothing."""
    generator = FrameGenerator(seed) if frames else Generator(seed)
    model = generator.build(FRAME_RECIPES if frames else RECIPES)
    if quantized:
        model, tolerance = with_roundings(model, seed), QUANTIZED_TOLERANCE
    try:
        results = runner.run(model.SerializeToString(), generator.feed)
    except (RefusedError, AssertionError) as failure:
        return str(failure)
    expected = run_onnxruntime(model.SerializeToString(), generator.feed)
    for target, outputs in results.items():
        if (error := worst_error(outputs, expected)) <= tolerance:
            continue
        if quantized and all(map(are_near_ties, outputs, expected)):
            continue
        # ONNX Runtime has bugs of its own, so the specification's evaluator has the last word.
        try:
            specified = list(ReferenceEvaluator(model).run(None, generator.feed))
        except (ValueError, RuntimeError, IndexError):  # it has gaps too
            specified = expected
        if worst_error(outputs, specified) > tolerance:
            return f"{target.kernels} has an error of {error:.1e}"
        print(f"seed {seed}: ONNX Runtime departs from the specification by {error:.1e}")
    return ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--frames", action="store_true", help="on camera-sized images")
    parser.add_argument("--quantized", action="store_true", help="as QDQ models")
    arguments = parser.parse_args()
    failed = 0
    with Runner(FRAME_TARGETS if arguments.frames else CPU_TARGETS) as runner:
        for seed in range(arguments.first, arguments.first + arguments.count):
            if problem := check(
                runner, seed, frames=arguments.frames, quantized=arguments.quantized
            ):
                print(f"seed {seed}: {problem}", flush=True)
                failed += 1
    print(f"{arguments.count - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
