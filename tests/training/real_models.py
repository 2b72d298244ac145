"""Checks training against PyTorch, on MNIST and on a pretrained ResNet-18."""

import re
import sys
import time
from pathlib import Path

import numpy as np
import torch
import torchvision
from PIL import Image
from torch import nn

from tests.benchmarks.engines import call
from tests.camera.real_models import MEDIA
from tests.conformance.runner import BIN, error_of
from tests.conformance.verdicts import Verdict, run_checks
from tests.quantize.real_models import RESNET, read_mnist
from tests.training.steps import scores_of, take_steps


def lenet() -> nn.Module:
    torch.manual_seed(0)
    return nn.Sequential(
        *(nn.Conv2d(1, 16, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 5), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(800, 120), nn.ReLU(), nn.Linear(120, 10)),
    )


def folded_resnet() -> nn.Module:
    """Without BatchNorm, so that both sides do the same work."""
    network = torchvision.models.resnet18(norm_layer=lambda _: nn.Identity())
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            layer.reset_parameters()
    return network


def compiled(
    network: nn.Module, shape: tuple[int, ...], batch: int, folder: Path, *recipe: str
) -> Path:
    source, target = folder / "m.onnx", folder / "m.pipit"
    torch.onnx.export(network, (torch.zeros(1, *shape[1:]),), source, dynamo=False)
    flags = ["--devices=cpu", "--train=all", f"--batch={batch}", *recipe]
    call(BIN / "pipit", "compile", source, "-o", target, *flags)
    return target


def torch_steps(
    network: nn.Module, pictures: torch.Tensor, classes: np.ndarray, rate: float, batch: int
) -> np.ndarray:
    """Each step's loss and milliseconds."""
    optimizer, figures = torch.optim.SGD(network.parameters(), rate, 0.9), []
    for x, y in zip(pictures.split(batch), torch.tensor(classes).long().split(batch), strict=True):
        start = time.perf_counter()
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(network(x), y)
        loss.backward()
        optimizer.step()
        figures.append((loss.item(), 1e3 * (time.perf_counter() - start)))
    return np.array(figures).T


def check_twenty_steps(folder: Path) -> Verdict:
    (images, labels), network = read_mnist(), lenet()
    model = compiled(network, images.shape, 16, folder)
    ours = take_steps(model, images[:320], labels[:320], 0.01)
    losses, _ = torch_steps(network, torch.tensor(images[:320]), labels[:320], 0.01, 16)
    loss_error = np.abs(ours.losses - losses).max()
    scores = network(torch.tensor(images[-8:])).detach().numpy()
    score_error = error_of(scores_of(ours.file, images[-8:]), scores)
    # The same structure gives the same file, so its numbers can be compared in place.
    tuned = np.fromfile(ours.file, np.uint8)
    untouched = take_steps(compiled(network, images.shape, 16, folder), images[:16], labels[:16], 0)
    theirs = np.fromfile(untouched.file, np.uint8)
    start = int(tuned[24:32].view(np.uint64)[0])  # Where the constants begin.
    found, wanted = (file[start:].view(np.float32) for file in (tuned, theirs))
    differs = found.view(np.int32) != wanted.view(np.int32)
    weight_error = np.abs(found[differs] - wanted[differs]).max(initial=0)
    return max(loss_error, score_error, weight_error) < 1e-4, (
        f"losses within {loss_error:.1e}, weights {weight_error:.1e}, scores {score_error:.1e}"
    )


def check_mnist(folder: Path) -> Verdict:
    """From scratch, with no flag."""
    images, labels = read_mnist()
    order = np.random.default_rng(0).permutation(len(images))
    taught, others = order[:8000], order[8000:]
    for index in taught:
        (folder / f"digits/{labels[index]}").mkdir(parents=True, exist_ok=True)
        pixels = np.rint(255 * images[index, 0]).astype(np.uint8)
        Image.fromarray(pixels).save(folder / f"digits/{labels[index]}/{index}.png")
    model, trained = compiled(lenet(), images.shape, 16, folder, "--std=255"), folder / "t.pipit"
    start = time.perf_counter()
    call(BIN / "pipit", "train", model, folder / "digits", "-o", trained)
    seconds = time.perf_counter() - start
    right = 100 * (scores_of(trained, images[others]).argmax(1) == labels[others]).mean()
    return right >= 97, f"{right:.2f}% of 2,000 right, after {seconds:.1f} s"


def fine_tune(folder: Path, layers: str) -> Verdict:
    """The classes are random crops of three photos."""
    numbers = np.random.default_rng(0)
    for source in (MEDIA / f"{name}.jpg" for name in ("family", "portrait", "rocket")):
        photo = Image.open(source).convert("RGB")
        (folder / "parts" / source.stem).mkdir(parents=True)
        for index in range(15):
            box = np.r_[numbers.uniform(0, 0.3, 2), numbers.uniform(0.7, 1, 2)] * (photo.size * 2)
            photo.crop(tuple(box)).save(folder / "parts" / source.stem / f"{index}.jpg")
    model, flags = folder / "m.pipit", ["--preset=imagenet", "--devices=cpu", f"--train={layers}"]
    call(BIN / "pipit", "compile", RESNET, "-o", model, *flags, "--batch=4")
    start = time.perf_counter()
    report = call(BIN / "pipit", "train", model, folder / "parts", "-o", folder / "tuned.pipit")
    seconds = time.perf_counter() - start
    last = report.splitlines()[-2]
    return re.search(r"100\.0% right of 9 ", last) is not None, f"{last}, in {seconds:.1f} s"


def check_new_classes(folder: Path) -> Verdict:
    return fine_tune(folder, "all")


def check_last_layer(folder: Path) -> Verdict:
    return fine_tune(folder, "from:logits")


def check_speed(folder: Path) -> Verdict:
    """Beside the faster of PyTorch's two layouts. It is for the reader, and never fails."""
    lines = []
    for name, network, shape, steps in (
        ("LeNet", lenet(), (32, 1, 28, 28), 200),
        ("ResNet-18", folded_resnet(), (8, 3, 224, 224), 5),
    ):
        batch = shape[0]
        pictures, classes = torch.rand(batch * steps, *shape[1:]), np.arange(batch * steps) % 10
        model = compiled(network, shape, batch, folder)
        for threads in (1, 2):
            torch.set_num_threads(threads)
            trained = take_steps(model, pictures.numpy(), classes, 1e-4, threads=threads)
            ours, theirs = np.median(trained.milliseconds), np.inf
            for layout in (torch.contiguous_format, torch.channels_last):
                network.to(memory_format=layout)
                laid_out = pictures.contiguous(memory_format=layout)
                times = torch_steps(network, laid_out, classes, 1e-4, batch)[1]
                theirs = min(theirs, np.median(times))
            lines.append(f"{name}, {threads}: {ours:.2f} ms, {theirs:.2f}, {theirs / ours:.2f}x")
    return True, "\n     ".join(lines)


if __name__ == "__main__":
    sys.exit(
        run_checks(
            check_twenty_steps, check_mnist, check_new_classes, check_last_layer, check_speed
        )
    )
