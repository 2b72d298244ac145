"""Compiled models with inputs and right answers, for a program on another CPU to run."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime

from tests.conformance import cases
from tests.conformance.runner import BIN, error_of

SHARED = Path(__file__).resolve().parents[3] / "shared"


@dataclass
class Job:
    model: Path
    inputs: list[np.ndarray]
    expected: list[np.ndarray]
    tolerance: float = 1e-4

    def run(self, *command: object) -> str:
        """Checks the answers of a program that uses streams.h. Gives what it says on the side."""
        feed = b"".join(value.tobytes() for value in self.inputs)
        done = subprocess.run(list(map(str, command)), input=feed, capture_output=True, check=False)
        assert done.returncode == 0, f"{command}: status {done.returncode}, {done.stderr.decode()}"
        assert len(done.stdout) == sum(value.nbytes for value in self.expected), command
        start = 0
        for expected in self.expected:
            got = np.frombuffer(done.stdout, expected.dtype, expected.size, start)
            got, start = got.reshape(expected.shape), start + expected.nbytes
            is_same = np.array_equal(got, expected, equal_nan=expected.dtype.kind == "f")
            error = 0 if is_same else error_of(got, expected)
            assert error <= self.tolerance, f"{command}: an error of {error:.1e}"
        return done.stderr.decode()


def tensors_in(folder: Path, side: str) -> list[np.ndarray]:
    count = len(list(folder.glob(f"{side}_*.npy")))
    return [np.load(folder / f"{side}_{index}.npy") for index in range(count)]


def compiled(model: Path, file: Path, flags: list[str]) -> Path:
    command = [BIN / "pipit", "compile", model, "-o", file, "--devices", "cpu", *flags]
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    return file


def tolerance_of(model: Path) -> float:
    """In a quantized file, which has format 2, a few values may round to the next step."""
    return 5e-3 if model.read_bytes()[8] == 2 else 1e-4


def kernel_tests(folder: Path) -> list[Job]:
    """The runs that the unit tests of the kernels and of groups make and check here."""
    chosen = ["--source-file=*/kernels/*,*/chain_test.cpp", "--test-case-exclude=bf16*"]
    command = [BIN / "pipit_tests", "--minimal", *chosen]
    subprocess.run(
        list(map(str, command)), check=True, env={**os.environ, "PIPIT_KEEP_MODELS": str(folder)}
    )
    return [
        Job(
            kept / "model.pipit",
            tensors_in(kept, "input"),
            tensors_in(kept, "output"),
            tolerance_of(kept / "model.pipit"),
        )
        for kept in sorted(folder.iterdir())
    ]


def tricky_cases(folder: Path) -> list[Job]:
    return [
        Job(
            compiled(case / "model.onnx", folder / f"{case.name}.pipit", []),
            tensors_in(case, "input"),
            tensors_in(case, "output"),
        )
        for case in cases.CASES
    ]


def corpus(folder: Path) -> list[Job]:
    """Real models, if they lie beside the repository."""
    if not SHARED.exists():
        print(f"SKIPPED the real models on AArch64: there is no {SHARED}")
        return []
    sys.path.append(str(SHARED / "tools"))
    from check import corpus_jobs

    return [
        Job(
            compiled(job.model, folder / f"{name}.pipit", job.compile_flags),
            job.inputs,
            job.expected,
            job.tolerance,
        )
        for name, job in corpus_jobs(SHARED / "corpus", set())
    ]


def on_random_input(model: Path, file: Path) -> Job:
    session = onnxruntime.InferenceSession(model)
    (port,) = session.get_inputs()
    value = np.random.default_rng(0).uniform(-1, 1, port.shape).astype(np.float32)
    return Job(file, [value], session.run(None, {port.name: value}))
