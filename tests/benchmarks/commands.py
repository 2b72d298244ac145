"""Times each command and call, on a small and a large case that are in no other benchmark."""

import json
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from torchvision import models

from tests.benchmarks.engines import call
from tests.benchmarks.standard_models import export
from tests.conformance.runner import BIN

NETWORKS = {"small": (models.mnasnet0_5, 96, 128), "large": (models.resnet101, 288, 352)}
PHOTOS = {"small": (320, 240), "large": (8000, 6000)}
VIDEOS = {"small": "320x240", "large": "3840x2160"}
FRAMES = 16


def ms_of(*words: object) -> float:
    start = time.perf_counter()
    call(*words)
    return 1000 * (time.perf_counter() - start)


def make_inputs(size: str, folder: Path) -> None:
    _, height, width = NETWORKS[size]
    numbers = np.random.default_rng(0)
    frames = numbers.standard_normal((FRAMES, 1, 3, height, width), np.float32)
    np.save(folder / "frames.npy", frames)
    np.save(folder / "frame.npy", frames[0])
    picture = Image.fromarray(numbers.integers(0, 255, (60, 80, 3), np.uint8))
    picture.resize(PHOTOS[size]).save(folder / "photo.jpg")
    source = f"testsrc2=size={VIDEOS[size]}"
    flags = ["-frames", FRAMES, "-c:v", "libopenh264", "-y", folder / "video.mp4"]
    call(shutil.which("ffmpeg"), "-v", "error", "-f", "lavfi", "-i", source, *flags)


def time_all(size: str, folder: Path) -> dict[str, float]:
    make_inputs(size, folder)
    pipit, camera = BIN / "pipit", BIN / "pipit-camera"
    source, model = folder / f"{size}.onnx", folder / "m.pipit"
    int8 = ["--precision=int8", "--calibrate", folder / "frames.npy"]
    times = {"compile": ms_of(pipit, "compile", source, "-o", model, "--preset=imagenet")}
    report = json.loads(call(pipit, "bench", model, "--json"))
    return times | {
        "`pipit_model_open`": report["open_ms"],
        "a context and `pipit_instance_create`": report["create_ms"],
        "`pipit_run`": report["median_ms"],
        "inspect": ms_of(pipit, "inspect", model),
        "run, `.npy`": ms_of(pipit, "run", model, folder / "frame.npy", "-o", folder),
        "run, photo": ms_of(pipit, "run", model, folder / "photo.jpg"),
        "verify": ms_of(pipit, "verify", source, model),
        "calibrate": ms_of(pipit, "compile", source, "-o", folder / "int8.pipit", *int8),
        "embed": ms_of(pipit, "embed", model, "-o", folder / "c"),
        "camera, photo": ms_of(camera, "classify", model, folder / "photo.jpg"),
        "camera, video": ms_of(camera, "classify", model, folder / "video.mp4"),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        export(NETWORKS, Path(name))
        small, large = (time_all(size, Path(name)) for size in NETWORKS)
    print("| ms | small | large |\n|---|--:|--:|")
    for row, value in small.items():
        print(f"| {row} | {value:,.1f} | {large[row]:,.1f} |")


if __name__ == "__main__":
    main()
