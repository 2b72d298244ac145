"""Times one peer on one model, in a process of its own, and prints JSON as `pipit bench` does."""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

Run = Callable[[], list[np.ndarray]]


def load_onnxruntime(model: Path, feed: dict[str, np.ndarray], threads: int) -> Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return lambda: list(session.run(None, feed))


def load_openvino(model: Path, feed: dict[str, np.ndarray], threads: int) -> Run:
    import openvino

    core = openvino.Core()
    network = core.read_model(model)
    network.reshape({name: list(value.shape) for name, value in feed.items()})
    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    request = core.compile_model(network, "CPU", settings).create_infer_request()
    return lambda: list(request.infer(feed, share_inputs=True, share_outputs=True).values())


PEERS = {"onnxruntime": load_onnxruntime, "openvino": load_openvino}


def time_runs(run: Callable[[], object], least: int, seconds: float) -> list[float]:
    times: list[float] = []
    while len(times) < least or sum(times) < seconds * 1000:
        start = time.perf_counter()
        run()
        times.append((time.perf_counter() - start) * 1000)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("model", type=Path)
    parser.add_argument("folder", type=Path, help="has inputs.npz, and receives the outputs")
    parser.add_argument("--threads", type=int, required=True)
    arguments = parser.parse_args()
    feed = dict(np.load(arguments.folder / "inputs.npz"))
    run = PEERS[arguments.peer](arguments.model, feed, arguments.threads)
    for index, output in enumerate(run()):
        np.save(arguments.folder / f"{arguments.peer}_{index}.npy", output)
    time_runs(run, 2, 0.2)
    print(json.dumps({"median_ms": statistics.median(time_runs(run, 10, 1))}))


if __name__ == "__main__":
    main()
