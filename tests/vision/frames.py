"""Raw frames, and a way to take them through the library."""

import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

from tests.conformance.runner import BIN

FORMATS = ("nv12", "i420", "yuyv", "uyvy", "rgb", "bgr", "rgba", "grey", "grey16")


def planes_of(name: str, a: np.ndarray, b: np.ndarray, c: np.ndarray) -> list[np.ndarray]:
    """From R, G and B; or from Y, and U and V at the size that the format has them."""
    if name == "grey16":
        return [a.astype("<u2").view(np.uint8)]
    if name in ("yuyv", "uyvy"):
        luma = np.pad(a, ((0, 0), (0, a.shape[1] % 2)))
        even, odd = luma[:, ::2], luma[:, 1::2]
        groups = [[even, b, odd, c] if name == "yuyv" else [b, even, c, odd]]
    else:
        groups = {
            "nv12": [[a], [b, c]],
            "i420": [[a], [b], [c]],
            "rgb": [[a, b, c]],
            "bgr": [[c, b, a]],
            "rgba": [[a, b, c, b]],
            "grey": [[a]],
        }[name]
    return [np.stack(group, -1).reshape(len(group[0]), -1) for group in groups]


def take_frame(
    model: Path,
    name: str,
    size: tuple[int, int],
    planes: list[np.ndarray],
    gap: int = 0,
    **more: Any,
) -> dict[str, Any]:
    """`size` is the width and height. `gap` bytes lie between lines. See frames.cpp for `more`."""
    files = [model.with_suffix(f".plane{index}") for index in range(len(planes))]
    for file, plane in zip(files, planes, strict=True):
        file.write_bytes(np.pad(plane, ((0, 0), (0, gap))).tobytes()[: -gap or None])
    request = {
        "model": model,
        "input": model.with_suffix(".npy"),
        "format": FORMATS.index(name),
        "width": size[0],
        "height": size[1],
        "planes": files,
        "strides": [plane.shape[1] + gap if gap else 0 for plane in planes],
    }
    command = [str(BIN / "pipit_frames"), json.dumps(request | more, default=str)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise ValueError(done.stderr)
    return {**json.loads(done.stdout), "input": np.load(model.with_suffix(".npy"))}
