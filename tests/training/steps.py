"""Trains through the C API, with `pipit_train_steps`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.benchmarks.engines import call
from tests.conformance.runner import BIN


@dataclass
class Trained:
    losses: np.ndarray
    milliseconds: np.ndarray
    file: Path


def take_steps(
    model: Path,
    pictures: np.ndarray,
    classes: np.ndarray,
    rate: float,
    kernels: str = "",
    threads: int = 2,
) -> Trained:
    """One step for each batch of the two stacks."""
    stacks = [model.with_name(name) for name in ("pictures.npy", "classes.npy")]
    np.save(stacks[0], pictures.astype(np.float32))
    np.save(stacks[1], classes.astype(np.int32))
    saved = model.with_name("saved.pipit")
    lines = call(BIN / "pipit_train_steps", model, *stacks, rate, kernels, threads, saved)
    figures = np.loadtxt(lines.splitlines(), ndmin=2)
    return Trained(figures[:, 0], figures[:, 1], saved)


def scores_of(model: Path, pictures: np.ndarray) -> np.ndarray:
    """Each from a process of its own."""
    scores = []
    for picture in pictures.astype(np.float32):
        np.save(model.with_name("shown.npy"), picture[None])
        call(BIN / "pipit", "run", model, model.with_name("shown.npy"), "-o", model.parent)
        scores.append(np.load(model.with_name("output_0.npy")))
    return np.concatenate(scores)
