"""Checks pipit-camera on the corpus, against a Python pipeline on OpenCV and ONNX Runtime."""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx
import onnxruntime
from PIL import Image

from tests.benchmarks.engines import CORPUS, call
from tests.camera.opencv_pipeline import DETECTORS, REAL, Pipeline
from tests.conformance.runner import BIN
from tests.conformance.verdicts import Verdict
from tests.vision.frames import take_frame

MEDIA = CORPUS / "media"
FRAMES = 300
# Closer to the threshold than this, rounding may decide whether a box is there.
CLEAR = 0.05
# Between two boxes of one object whose scores are this close, a fraction of a grey level
# decides which one is kept.
TIE = 0.005


def camera(*words: object) -> list[dict[str, Any]]:
    return [json.loads(line) for line in call(BIN / "pipit-camera", *words, "--json").splitlines()]


def frames_of(source: Path, width: int, height: int) -> list[np.ndarray]:
    if (photo := cv2.imread(str(source))) is not None:
        return [photo]
    # As a camera gives them. VideoCapture would convert them with swscale's coarser arithmetic.
    ffmpeg = BIN.parent / "env" / "bin" / "ffmpeg"
    flags = f"-v error -frames:v {FRAMES} -f rawvideo -pix_fmt nv12 -".split()
    raw = np.frombuffer(subprocess.check_output([ffmpeg, "-i", source, *flags]), np.uint8)
    return [
        cv2.cvtColor(frame, cv2.COLOR_YUV2BGR_NV12)
        for frame in raw.reshape(-1, height * 3 // 2, width)
    ]


def has_twin(row: np.ndarray, others: np.ndarray) -> bool:
    is_near = np.abs(others[:, :4] - row[:4]).max(1) <= 2
    return bool((is_near & (others[:, 5] == row[5])).any())


def check_detector(folder: Path, name: str, source: str, least: int, most: int) -> Verdict:
    detector = DETECTORS[name]
    session, pipeline = onnxruntime.InferenceSession(detector.model), Pipeline(detector)
    reports = camera("detect", detector.compile(folder), MEDIA / source, "--frames", FRAMES)
    frames = frames_of(MEDIA / source, reports[0]["width"], reports[0]["height"])
    found, verdicts = 0, Counter[str]()
    for report, frame in zip(reports, frames, strict=True):
        rows = [[*d["box"], d["score"], d["class"]] for d in report["detections"]]
        ours = np.array(rows).reshape(-1, 6)
        candidates = pipeline.candidates(frame, lambda x: session.run(None, {detector.input: x}))
        theirs = pipeline.suppress(candidates)
        for table in (candidates, theirs):
            table[:, :4] = np.clip(table[:, :4], 0, frame.shape[1::-1] * 2)
        clear = detector.threshold + CLEAR
        for row in theirs[theirs[:, 4] > clear]:
            rivals = candidates[np.abs(candidates[:, 4] - row[4]) < TIE]
            is_tied = any(has_twin(r, ours) and not has_twin(r, theirs) for r in rivals)
            verdicts[
                "within 2 pixels" if has_twin(row, ours) else "tied" if is_tied else "wrong"
            ] += 1
        verdicts["wrong"] += max(int((ours[:, 4] > clear).sum()) - len(theirs), 0)
        found += int((ours[:, 5] == 0).sum())
    passes = least <= found <= most and verdicts["wrong"] == 0
    return passes, f"{name} on {source}: {found} found, {dict(verdicts)}"


def check_mask(folder: Path) -> Verdict:
    flags = ["--decoder", "mask", "--mean", 127.5, "--std", 127.5]
    call(BIN / "pipit", "compile", REAL / "deeplabv3.onnx", "-o", folder / "m.pipit", *flags)
    [frame] = camera("segment", folder / "m.pipit", MEDIA / "cat.png")
    shares = {mask["class"]: mask["share"] for mask in frame["masks"]}
    return shares.keys() == {0, 8} and 0.7 < shares[8] < 0.8, f"deeplabv3 on cat.png: {shares}"


def check_text(folder: Path) -> Verdict:
    flags = ["--decoder", "text", "--mean", 127.5, "--std", 127.5, "--shape", "x=1x3x32x352"]
    flags += ["--labels", CORPUS / "data" / "ppocr_en_dict.txt"]
    call(BIN / "pipit", "compile", REAL / "ppocr_rec_en.onnx", "-o", folder / "m.pipit", *flags)
    Image.open(MEDIA / "page_grey.png").crop((2, 9, 298, 36)).save(folder / "line.png")
    text = call(BIN / "pipit", "run", folder / "m.pipit", folder / "line.png").splitlines()[0]
    return text == "Region-based segmentation", f"ppocr_rec_en reads {text!r}"


def check_pixels(folder: Path, width: int, height: int) -> Verdict:
    graph = f"(float[1,{height},{width},3] x) => (float[] y) {{ y = Identity(x) }}"
    header = '<ir_version: 10, opset_import: ["": 20]>'
    onnx.save(onnx.parser.parse_model(f"{header} g {graph}"), folder / "m.onnx")
    rgb = np.asarray(Image.open(MEDIA / "group_progressive.jpg"))
    noise = np.random.default_rng(0).integers(0, 256, (1080, 2880), np.uint8)
    odd = rgb[:1077, :1333]
    nv12 = noise.reshape(-1, 1440)[:1620]
    from_nv12 = cv2.cvtColor(nv12, cv2.COLOR_YUV2RGB_NV12)
    from_yuyv = cv2.cvtColor(noise.reshape(1080, 1440, 2), cv2.COLOR_YUV2RGB_YUY2)
    errors = []
    for flag, name, planes, picture in (
        ("bilinear", "rgb", [odd.reshape(1077, -1)], odd),
        ("antialias", "rgb", [odd.reshape(1077, -1)], odd),
        ("bilinear", "nv12", [nv12[:1080], nv12[1080:]], from_nv12),
        ("bilinear", "yuyv", [noise], from_yuyv),
    ):
        call(
            BIN / "pipit", "compile", folder / "m.onnx", "-o", folder / "m.pipit", "--filter", flag
        )
        got = take_frame(folder / "m.pipit", name, (picture.shape[1], picture.shape[0]), planes)
        pillow = Image.fromarray(picture).resize((width, height), Image.Resampling.BILINEAR)
        expected = (
            cv2.resize(picture, (width, height)) if flag == "bilinear" else np.asarray(pillow)
        )
        errors.append(int(np.abs(got["input"][0].round() - expected).max()))
    return max(errors[:2]) <= 1 and max(errors) <= 2, f"to {width}x{height}: {errors} grey levels"


def main() -> int:
    onnxruntime.set_default_logger_severity(3)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        verdicts = [
            check_detector(folder, "ultraface", "family.jpg", 7, 7),
            check_detector(folder, "yunet", "family.jpg", 7, 7),
            check_detector(folder, "yolox", "group_progressive.jpg", 5, 6),
            check_detector(folder, "yolox", "people.mp4", 100, 600),
            check_mask(folder),
            check_text(folder),
            *(check_pixels(folder, *size) for size in ((640, 640), (223, 97), (1501, 1203))),
        ]
    for passes, text in verdicts:
        print("ok  " if passes else "FAIL", text)
    return 0 if all(passes for passes, _ in verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
