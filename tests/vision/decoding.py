"""Each family's decoding in NumPy, to compare the library's with."""

import numpy as np

STRIDES = (8, 16, 32)


def cells(width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's column and row, and its side."""
    places = [(x, y, s) for s in STRIDES for y in range(height // s) for x in range(width // s)]
    table = np.array(places, np.float32)
    return table[:, :2], table[:, 2:]


def corners(boxes: np.ndarray) -> np.ndarray:
    return np.hstack([boxes[:, :2] - boxes[:, 2:4] / 2, boxes[:, :2] + boxes[:, 2:4] / 2])


def from_grid(boxes: np.ndarray, grid: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    places, sides = grid
    return corners(np.hstack([places + boxes[:, :2], np.exp(boxes[:, 2:4])]) * sides)


class Decoder:
    def __init__(self, family: str, width: int, height: int) -> None:
        self.family, self.grid, self.size = family, cells(width, height), [width, height] * 2

    def candidates(self, outputs: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Corners in the input's pixels, and each class's score, from one image's outputs."""
        first = outputs[0]
        match self.family:
            case "yolov5":
                return corners(first), first[:, 4:5] * first[:, 5:]
            case "yolov8":
                return corners(first[:4].T), first[4:].T
            case "yolox":
                return from_grid(first[:, :4], self.grid), first[:, 4:5] * first[:, 5:]
            case "yunet":
                classes, objects, boxes = (np.vstack(outputs[i : i + 3]) for i in (0, 3, 6))
                return from_grid(boxes, self.grid), np.sqrt(classes * objects)
            case "ssd":
                return outputs[1] * self.size, first[:, 1:]
            case "rows":
                return first[:, :4], first[:, 4:5] * (
                    first[:, 5:] == np.arange(first[:, 5].max() + 1)
                )
            case "detr":
                powers = np.exp(first)
                return corners(outputs[1]) * self.size, powers[:, :-1] / powers.sum(
                    1, keepdims=True
                )
            case _:
                return corners(outputs[1]) * self.size, 1 / (1 + np.exp(-first))

    def ranked(self, outputs: list[np.ndarray], threshold: float) -> np.ndarray:
        """Rows of corners, score and class, best first."""
        boxes, scores = self.candidates(outputs)
        best = scores.max(1)
        order = np.flatnonzero(best > threshold)
        order = order[np.argsort(-best[order], kind="stable")]
        return np.column_stack([boxes[order], best[order], scores[order].argmax(1)])


def suppress(rows: np.ndarray, overlap: float, across_classes: bool = False) -> np.ndarray:
    kept = np.ones(len(rows), bool)
    areas = (rows[:, 2:4] - rows[:, :2]).prod(1)
    for index, row in enumerate(rows):
        sides = np.minimum(rows[:, 2:4], row[2:4]) - np.maximum(rows[:, :2], row[:2])
        shared = np.maximum(sides, 0).prod(1)
        hidden = shared > overlap * (areas + areas[index] - shared)
        hidden &= across_classes | (rows[:, 5] == row[5])
        kept[index + 1 :] &= ~(hidden[index + 1 :] & kept[index])
    return rows[kept]
