"""Frame to boxes as people write it in Python: OpenCV around one of the peers."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from tests.benchmarks.engines import CORPUS, MODELS, call
from tests.conformance.runner import BIN
from tests.vision.decoding import Decoder

Run = Callable[[np.ndarray], list[np.ndarray]]


@dataclass(frozen=True)
class Detector:
    model: Path
    preset: str
    family: str
    input: str
    width: int
    height: int
    threshold: float
    overlap: float
    # None stretches the frame.
    fill: int | None = None
    is_centred: bool = False
    is_rgb: bool = False
    mean: float = 0
    std: float = 1

    def compile(self, folder: Path) -> Path:
        file = folder / f"{self.model.stem}.pipit"
        shape = f"{self.input}=1x3x{self.height}x{self.width}"
        flags = ["--preset", self.preset, "--threshold", self.threshold, "--shape", shape]
        call(BIN / "pipit", "compile", self.model, "-o", file, *flags)
        return file


REAL = CORPUS / "models"
DETECTORS = {
    "ultraface": Detector(
        REAL / "ultraface_rfb320.onnx",
        "ultraface",
        "ssd",
        "input",
        320,
        240,
        0.7,
        0.3,
        is_rgb=True,
        mean=127,
        std=128,
    ),
    "yunet": Detector(
        REAL / "yunet_n_dynamic.onnx", "yunet", "yunet", "input", 640, 640, 0.7, 0.3, fill=0
    ),
    "yolox": Detector(
        REAL / "yolox_nano.onnx", "yolox", "yolox", "images", 416, 416, 0.3, 0.45, fill=114
    ),
    # It is untrained, so a high threshold stands in for a scene with few objects.
    "yolo_n": Detector(
        MODELS / "yolo_n.onnx",
        "yolo",
        "yolov8",
        "x",
        640,
        640,
        0.99,
        0.7,
        fill=114,
        is_centred=True,
        is_rgb=True,
        std=255,
    ),
}


class Pipeline:
    def __init__(self, detector: Detector) -> None:
        self.detector = detector
        self.decoder = Decoder(detector.family, detector.width, detector.height)

    def prepare(self, bgr: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The input, and the scale and offset from the frame to it."""
        d = self.detector
        room, size = np.array([d.width, d.height]), np.array(bgr.shape[1::-1])
        zoom = room / size if d.fill is None else np.full(2, (room / size).min())
        scaled = (size * zoom + (0.5 if d.is_centred else 1e-6)).astype(int)
        image = cv2.resize(bgr, scaled.tolist())
        offset = (room - scaled) // 2 * d.is_centred
        if (scaled < room).any():
            (left, top), (right, bottom) = offset, room - scaled - offset
            image = cv2.copyMakeBorder(
                image, top, bottom, left, right, cv2.BORDER_CONSTANT, value=[d.fill or 0] * 3
            )
        blob = cv2.dnn.blobFromImage(image, 1 / d.std, mean=[d.mean] * 3, swapRB=d.is_rgb)
        return blob, zoom, offset

    def candidates(self, bgr: np.ndarray, run: Run) -> np.ndarray:
        """Rows of corners in the frame, score and class."""
        blob, zoom, offset = self.prepare(bgr)
        rows = self.decoder.ranked([y[0] for y in run(blob)], self.detector.threshold)
        rows[:, :4] = (rows[:, :4] - np.tile(offset, 2)) / np.tile(zoom, 2)
        return rows

    def suppress(self, rows: np.ndarray) -> np.ndarray:
        boxes, classes = np.hstack([rows[:, :2], rows[:, 2:4] - rows[:, :2]]), np.int32(rows[:, 5])
        if self.detector.family == "yolox":
            classes = 0 * classes
        kept = cv2.dnn.NMSBoxesBatched(boxes, rows[:, 4], classes, 0, self.detector.overlap)
        return rows[np.array(kept, int)]
