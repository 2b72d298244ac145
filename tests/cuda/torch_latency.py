"""PyTorch's latency with cuDNN, channels-last and without TF32: eager, and as a CUDA graph."""

import statistics
from collections.abc import Callable

import torch

from tests.benchmarks.peers import time_runs
from tests.benchmarks.standard_models import STANDARD


def median_ms(start: Callable[[], object]) -> float:
    """Each run is waited for, as a camera's loop would."""

    def run() -> None:
        start()
        torch.cuda.synchronize()

    time_runs(run, 5, 0.2)
    return statistics.median(time_runs(run, 50, 0.5))


@torch.inference_mode()
def time_pytorch(name: str, precision: str) -> tuple[float, float]:
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    build, height, width = STANDARD[name]
    form = {
        "device": "cuda",
        "dtype": torch.half if precision == "f16" else torch.float,
        "memory_format": torch.channels_last,
    }
    network, x = build().eval().to(**form), torch.randn(1, 3, height, width).to(**form)
    eager = median_ms(lambda: network(x))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        network(x)
    return eager, median_ms(graph.replay)
