"""Times a 1080p NV12 frame on its way to an input and to boxes, beside OpenCV and the peers."""

import json
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from skimage import data

from tests.benchmarks.engines import call, find_models
from tests.benchmarks.peers import PEERS, time_runs
from tests.benchmarks.table import Table
from tests.camera.opencv_pipeline import DETECTORS, Pipeline
from tests.conformance.runner import BIN
from tests.vision.frames import take_frame

WIDTH, HEIGHT = 1920, 1080
ENGINES = ("onnxruntime", "openvino")


def make_frame() -> np.ndarray:
    i420 = cv2.cvtColor(cv2.resize(data.astronaut(), (WIDTH, HEIGHT)), cv2.COLOR_RGB2YUV_I420)
    return np.vstack([i420[:HEIGHT], i420[HEIGHT:].reshape(2, -1).T.reshape(-1, WIDTH)])


def time_peer(name: str, engine: str, threads: int) -> float:
    """For "stretch" or "letterbox" as the engine, of pre-processing alone."""
    cv2.setNumThreads(threads)
    frame, detector = make_frame(), DETECTORS[name]
    pipeline = Pipeline(replace(detector, fill=None) if engine == "stretch" else detector)
    feed = {detector.input: np.zeros((1, 3, detector.height, detector.width), np.float32)}
    run = PEERS[engine](detector.model, feed, threads, 1)[0] if engine in PEERS else None

    def infer(blob: np.ndarray) -> list[np.ndarray]:
        feed[detector.input] = blob
        return run() if run else []

    def take() -> object:
        bgr = cv2.cvtColor(frame, cv2.COLOR_YUV2BGR_NV12)
        return pipeline.suppress(pipeline.candidates(bgr, infer)) if run else pipeline.prepare(bgr)

    time_runs(take, 2, 0.2)
    return statistics.median(time_runs(take, 10, 1))


def compare(threads: int, rounds: int) -> None:
    find_models([])
    frame = make_frame()

    def in_turns(*timers: Callable[[], float]) -> list[float]:
        return list(np.median([[timer() for timer in timers] for _ in range(rounds)], 0))

    def ours(model: Path, key: str) -> Callable[[], float]:
        planes, size = [frame[:HEIGHT], frame[HEIGHT:]], (WIDTH, HEIGHT)
        return lambda: take_frame(model, "nv12", size, planes, threads=threads, seconds=1)[key]

    def theirs(name: str, engine: str) -> Callable[[], float]:
        return lambda: json.loads(call(sys.executable, "-m", __name__, name, engine, threads))

    inputs = Table(
        f"1080p NV12 to 640x640, ms, threads: {threads}", "Pipit", "OpenCV", "OpenCV / Pipit"
    )
    boxes = Table(f"1080p NV12 to boxes, ms, threads: {threads}", "Pipit", *ENGINES, "best / Pipit")
    with tempfile.TemporaryDirectory() as folder:
        for fit in ("stretch", "letterbox"):
            model = Path(folder) / "fit.pipit"
            call(BIN / "pipit", "compile", DETECTORS["yolo_n"].model, "-o", model, "--fit", fit)
            own, other = in_turns(ours(model, "prepare_ms"), theirs("yolo_n", fit))
            inputs.rows[fit] = [f"{own:.2f}", f"{other:.2f}", other / own]
        for name, detector in DETECTORS.items():
            if detector.model.exists():
                peers = (theirs(name, engine) for engine in ENGINES)
                times = in_turns(ours(detector.compile(Path(folder)), "total_ms"), *peers)
                boxes.rows[name] = [*(f"{ms:.2f}" for ms in times), min(times[1:]) / times[0]]
    print(f"\nOpenCV {cv2.__version__}")
    inputs.print()
    boxes.print()


if __name__ == "__main__":
    print(time_peer(sys.argv[1], sys.argv[2], int(sys.argv[3])))
