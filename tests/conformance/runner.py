"""Runs ONNX models through pipit_case_runner, on every kernel library."""

import json
import os
import subprocess
import tempfile
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import ml_dtypes
import numpy as np

BIN = Path(os.environ.get("PIPIT_BIN", Path(__file__).resolve().parents[2] / "build" / "bin"))


@dataclass(frozen=True)
class Target:
    kernels: str
    threads: int = 1
    device: str = "cpu"


ONEDNN_TARGETS = (Target("onednn", 2),) if os.environ.get("PIPIT_ONEDNN") != "0" else ()
CPU_TARGETS = (*ONEDNN_TARGETS, Target("simd", 3), Target("reference"))
CUDA_TARGETS = tuple(Target(name, 1, "cuda") for name in ("cuda-tiled", "cudnn", "cuda-plain"))


class RefusedError(Exception):
    """The compiler declined the model."""


class Runner:
    def __init__(self, targets: Collection[Target] = CPU_TARGETS, precision: str = "f32") -> None:
        self.precision = precision
        self.targets = targets
        self.folder = tempfile.TemporaryDirectory()
        self.process: subprocess.Popen[str] | None = None

    def __enter__(self) -> "Runner":
        return self

    def __exit__(self, *_: object) -> None:
        self.folder.cleanup()
        if self.process is not None:
            self.process.communicate()
            assert self.process.returncode == 0, "the runner failed at exit"

    def run(
        self, model: Path | bytes, feed: Mapping[str, np.ndarray], constants: Collection[str] = ()
    ) -> dict[Target, list[np.ndarray]]:
        """Each target's outputs. The inputs named in `constants` are fixed at compile time."""
        folder = Path(self.folder.name)
        for stale in folder.iterdir():
            stale.unlink()
        if isinstance(model, bytes):
            (folder / "model.onnx").write_bytes(model)
            model = folder / "model.onnx"
        files = {name: str(folder / f"input_{index}.npy") for index, name in enumerate(feed)}
        for name, file in files.items():
            np.save(file, feed[name])
        reply = self._ask(
            model=str(model),
            precision=self.precision,
            shapes={name: value.shape for name, value in feed.items()},
            constants={name: files[name] for name in constants},
            inputs=[file for name, file in files.items() if name not in constants],
            targets=[
                {**vars(target), "kernels": [target.kernels], "prefix": f"{folder}/{index}_"}
                for index, target in enumerate(self.targets)
            ],
        )
        if "refused" in reply:
            raise RefusedError(reply["refused"])
        if "failed while" in reply.get("failed", "") and self.process is not None:
            self.process.communicate()  # after a fault on the GPU, every later call would fail too
            self.process = None
        assert not reply, reply["failed"]
        count = len(list(folder.glob("0_*.npy")))
        return {
            target: [load(folder / f"{index}_{output}.npy") for output in range(count)]
            for index, target in enumerate(self.targets)
        }

    def _ask(self, **request: object) -> dict[str, str]:
        if self.process is None:
            self.process = subprocess.Popen(
                [BIN / "pipit_case_runner"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
        assert self.process.stdin
        assert self.process.stdout
        print(json.dumps(request), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        if not line:
            status, self.process = self.process.wait(), None
            raise AssertionError(f"the runner crashed with status {status}")
        return dict(json.loads(line))


def load(path: Path) -> np.ndarray:
    array: np.ndarray = np.load(path)
    return array.view(ml_dtypes.bfloat16) if array.dtype.kind == "V" else array


def error_of(got: np.ndarray, expected: np.ndarray) -> float:
    """RMS(got - expected) / max(RMS(expected), 0.01); infinite if shape or type differ."""
    if (got.shape, got.dtype) != (expected.shape, expected.dtype):
        return np.inf
    if expected.size == 0:
        return 0.0
    exact = expected.astype(np.float64)
    error = np.linalg.norm(got - exact) / max(float(np.linalg.norm(exact)), 0.01 * exact.size**0.5)
    return float(np.nan_to_num(error, nan=np.inf))
