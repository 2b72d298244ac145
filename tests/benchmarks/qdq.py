"""Quantizes a model with ONNX Runtime, as most shipped int8 files are."""

import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np

Feed = dict[str, np.ndarray]


def quantize(model: Path, target: Path, feeds: Iterable[Feed], **options: object) -> Path:
    """By default QDQ, with u8 activations and i8 weights for each channel."""
    from onnxruntime import quantization

    class Reader(quantization.CalibrationDataReader):
        rest = iter(feeds)

        def get_next(self) -> Feed | None:
            return next(self.rest, None)

    logging.disable(logging.WARNING)
    defaults = {"per_channel": True, "activation_type": quantization.QuantType.QUInt8}
    quantization.quantize_static(model, target, Reader(), **(defaults | options))
    return target


def quantized(model: Path, feed: Feed) -> Path:
    target = Path(__file__).resolve().parents[2] / "build" / "qdq" / model.name
    target.parent.mkdir(exist_ok=True)
    is_fresh = target.exists() and target.stat().st_mtime > model.stat().st_mtime
    return target if is_fresh else quantize(model, target, [feed])
