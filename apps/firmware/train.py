"""Makes digit.onnx: a small network, trained on digits that this script draws. It needs PyTorch."""

import random
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont
from torch import nn

FONTS = [ImageFont.load_default(size) for size in range(38, 58, 2)]


def draw(digit: int) -> np.ndarray:
    """Light on black, at a random size, weight, slant and place."""
    image = Image.new("L", (56, 56))
    centre = (28 + random.uniform(-5, 5), 28 + random.uniform(-4, 4))
    ImageDraw.Draw(image).text(
        centre, str(digit), 255, random.choice(FONTS), "mm", stroke_width=random.randint(0, 2)
    )
    slant, width = random.uniform(-0.4, 0.4), random.uniform(0.7, 1.2)
    shear = (width, slant, 28 * (1 - width - slant), 0, 1, 0)
    image = image.transform(image.size, Image.Transform.AFFINE, shear)
    image = image.rotate(random.uniform(-12, 12)).resize((28, 28))
    return np.asarray(image, np.float32)[None] / 255


def main() -> None:
    random.seed(0)
    torch.manual_seed(0)
    network = nn.Sequential(
        *(nn.Conv2d(1, 8, 5), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(8, 16, 5), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(256, 10)),
    )
    optimizer = torch.optim.Adam(network.parameters(), 3e-3)
    labels = torch.arange(40) % 10
    for _ in range(400):
        pictures = torch.from_numpy(np.stack([draw(int(label)) for label in labels]))
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(pictures), labels).backward()
        optimizer.step()
    path = Path(__file__).with_name("digit.onnx")
    names = {"input_names": ["picture"], "output_names": ["scores"]}
    torch.onnx.export(network, (torch.zeros(1, 1, 28, 28),), path, dynamo=False, **names)


if __name__ == "__main__":
    main()
