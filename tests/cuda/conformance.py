"""The conformance checks on the CUDA kernel libraries. Each returns what went wrong."""

from tests.conformance import backend_suite, cases, random_graphs
from tests.conformance.runner import CUDA_TARGETS, Runner

TOLERANCES = {"f32": 1e-4, "f16": 2e-2}


def check_cases(precision: str) -> list[str]:
    with Runner(CUDA_TARGETS, precision) as runner:
        errors = {folder.name: cases.worst_error(runner, folder) for folder in cases.CASES}
    return [
        f"{name}: {error:.1e}" for name, error in errors.items() if error > TOLERANCES[precision]
    ]


def check_random_graphs(precision: str, seeds: range, *, frames: bool = False) -> list[str]:
    with Runner(CUDA_TARGETS, precision) as runner:
        problems = {
            seed: random_graphs.check(runner, seed, TOLERANCES[precision], frames=frames)
            for seed in seeds
        }
    return [
        f"seed {seed} in {precision}: {problem}" for seed, problem in problems.items() if problem
    ]


def check_backend_suite(part: int, parts: int) -> list[str]:
    """CUDA has no kernels for u64, and few for f64. A case may be declined for that, by name."""
    with Runner(CUDA_TARGETS) as runner:
        results = [
            backend_suite.run_case(runner, case) for case in backend_suite.cases()[part::parts]
        ]
    wrong = [result for result in results if result.verdict == backend_suite.Verdict.WRONG]
    declined = ("no listed kernel runs the f64", "no listed kernel runs the u64")
    return [f"{r.name}: {r.detail}" for r in wrong if not r.detail.startswith(declined)]
