"""Checks Pipit on a real GPU. It needs PyTorch, torchvision, timm, onnx and onnxruntime."""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from tests.benchmarks.standard_models import STANDARD, export
from tests.conformance.runner import BIN
from tests.cuda import conformance
from tests.cuda.torch_latency import time_pytorch

MODELS = BIN.parent / "models"
PRECISIONS = ("f32", "f16")
# Untrained networks amplify rounding from layer to layer, as trained ones do not.
MODEL_TOLERANCES = {"f32": 1e-4, "f16": 0.1}
Check = Callable[[], list[str]]


def use_pytorchs_libraries() -> None:
    """So that both sides have the same cuDNN and cuBLAS, and none needs installing."""
    package = find_spec("nvidia")
    homes = (package.submodule_search_locations or []) if package else []
    folders = [str(folder) for home in homes for folder in Path(home).glob("*/lib")]
    os.environ["LD_LIBRARY_PATH"] = ":".join([*folders, os.environ.get("LD_LIBRARY_PATH", "")])


def call(*words: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        list(map(str, words)), capture_output=True, text=True, check=False, timeout=300
    )


def succeeds(*words: object) -> list[str]:
    done = call(*words)
    return [done.stdout[:4000] + done.stderr] if done.returncode else []


def on_gpu(name: str, precision: str) -> list[object]:
    stem = MODELS / f"{name}.{precision}"
    return [f"{stem}.pipit", "--device", "cuda", "--plan-cache", f"{stem}.plans"]


def compile_model(name: str, precision: str) -> list[str]:
    flags = ["-o", on_gpu(name, precision)[0], "--precision", precision]
    return succeeds(BIN / "pipit", "compile", MODELS / f"{name}.onnx", *flags)


def check_model(name: str, precision: str) -> list[str]:
    """Against the CPU's reference kernels: as it ships, and on cuDNN and cuBLAS first."""
    flags = [
        MODELS / f"{name}.onnx",
        *on_gpu(name, precision),
        "--tolerance",
        MODEL_TOLERANCES[precision],
    ]
    runs = [
        call(BIN / "pipit", "verify", *flags),
        call(BIN / "pipit", "verify", *flags[:4], *flags[6:], "--kernels", "cudnn"),
    ]
    print(f"{name} in {precision}:", *(re.findall(r"error \S+", run.stdout) for run in runs))
    return [run.stderr for run in runs if run.returncode]


def check_with_sanitizer(tool: str) -> list[str]:
    own_kernels = ["--kernel-name", "regex=^(tiled|plain)_"] if tool == "racecheck" else []
    return succeeds(
        "compute-sanitizer",
        "--tool",
        tool,
        *own_kernels,
        "--target-processes",
        "all",
        "--report-api-errors",
        "no",  # NVIDIA's libraries provoke and handle some
        "--error-exitcode",
        1,
        BIN / "pipit_gpu_tests",
    )


def correctness_checks() -> dict[str, Check]:
    checks: dict[str, Check] = {
        "the API and the kernels": partial(succeeds, BIN / "pipit_gpu_tests")
    }
    for tool in ("memcheck", "racecheck"):
        checks[f"compute-sanitizer's {tool}"] = partial(check_with_sanitizer, tool)
    for part in range(4):
        checks[f"ONNX's backend suite, part {part + 1}"] = partial(
            conformance.check_backend_suite, part, 4
        )
    for precision in PRECISIONS:
        checks[f"the cases in {precision}"] = partial(conformance.check_cases, precision)
        for first in range(0, 300, 75):
            seeds = range(first, first + 75)
            checks[f"random graphs from {first} in {precision}"] = partial(
                conformance.check_random_graphs, precision, seeds
            )
            checks[f"random frames from {first // 3} in {precision}"] = partial(
                conformance.check_random_graphs,
                precision,
                range(first // 3, first // 3 + 25),
                frames=True,
            )
        for name in STANDARD:
            checks[f"{name} in {precision}"] = partial(check_model, name, precision)
    return checks


def run_checks(checks: dict[str, Check]) -> int:
    start = time.monotonic()

    def run(title: str) -> bool:
        try:
            problems = checks[title]()
        except Exception as failure:  # the other checks are still worth their time on the GPU
            problems = [repr(failure)]
        verdict = f"{'FAIL' if problems else 'ok  '} {title} (at {time.monotonic() - start:.0f} s)"
        print("\n  ".join([verdict, *problems[:10]]))
        return bool(problems)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failed = sum(pool.map(run, checks))
    print(f"{len(checks) - failed} passed, {failed} failed")
    return failed


def compare_latency() -> None:
    print(
        "\n| model | precision | Pipit | with host I/O | eager | graph"
        " | eager / Pipit | graph / Pipit | warm start |"
    )
    print("|---|---" + "|--:" * 7 + "|")
    for precision in PRECISIONS:
        for name in STANDARD:
            bench = [BIN / "pipit", "bench", *on_gpu(name, precision), "--json", "--runs", 300]
            runs = [call(*bench, *io) for io in ([], ["--io-on-device"])]
            assert not any(run.returncode for run in runs), runs
            host, device = (json.loads(run.stdout) for run in runs)
            ours, (eager, graph) = device["median_ms"], time_pytorch(name, precision)
            times = " | ".join(f"{ms:.3f}" for ms in (ours, host["median_ms"], eager, graph))
            print(
                f"| {name} | {precision} | {times} "
                f"| {eager / ours:.1f}x | {graph / ours:.2f}x | {device['first_result_ms']:.0f} |"
            )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["answers", "latency"])
    only = parser.parse_args().only
    use_pytorchs_libraries()
    export(
        {name: entry for name, entry in STANDARD.items() if not (MODELS / f"{name}.onnx").exists()},
        MODELS,
    )
    if problems := [
        p for name in STANDARD for precision in PRECISIONS for p in compile_model(name, precision)
    ]:
        sys.exit("\n".join(problems))
    failed = run_checks(correctness_checks()) if only != "latency" else 0
    if only != "answers":
        compare_latency()
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
