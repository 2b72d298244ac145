"""Times one peer on one model, in a process of its own, and prints JSON as `pipit bench` does."""

import argparse
import importlib
import json
import os
import re
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

Feed = dict[str, np.ndarray]
Run = Callable[[], list[np.ndarray]]


def load_onnxruntime(model: Path, feed: Feed, threads: int, streams: int) -> list[Run]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return [lambda: list(session.run(None, feed))] * streams


def load_openvino(model: Path, feed: Feed, threads: int, streams: int) -> list[Run]:
    import openvino

    core = openvino.Core()
    network = core.read_model(model)
    network.reshape({name: list(value.shape) for name, value in feed.items()})
    settings = {
        "INFERENCE_NUM_THREADS": threads * streams,
        "NUM_STREAMS": streams,
        "INFERENCE_PRECISION_HINT": os.environ.get("OPENVINO_PRECISION", "f32"),
    }
    compiled = core.compile_model(network, "CPU", settings)

    def stream() -> Run:
        request = compiled.create_infer_request()

        def run_in_turn() -> list[np.ndarray]:
            return list(request.infer(feed, share_inputs=True, share_outputs=True).values())

        def run_on_a_stream() -> list[np.ndarray]:
            request.start_async(feed, share_inputs=True)
            request.wait()
            return [tensor.data for tensor in request.output_tensors]

        return run_in_turn if streams == 1 else run_on_a_stream

    return [stream() for _ in range(streams)]


def load_ncnn(model: Path, feed: Feed, threads: int, streams: int) -> list[Run]:
    """`model` is the .param file that pnnx wrote."""
    import ncnn

    network = ncnn.Net()
    network.opt.num_threads = threads
    for option in dir(network.opt):
        if option.startswith(("use_fp16", "use_bf16", "use_vulkan")):
            setattr(network.opt, option, False)
    if network.load_param(str(model)) or network.load_model(str(model.with_suffix(".bin"))):
        raise ValueError("ncnn does not load the converted model")
    inputs = [
        ncnn.Mat(value, batch_index=0) if len(value) > 1 else ncnn.Mat(value[0])
        for value in feed.values()
    ]
    outputs = sorted(network.output_names(), key=lambda name: (len(name), name))

    def run() -> list[np.ndarray]:
        with network.create_extractor() as extractor:
            for index, value in enumerate(inputs):
                extractor.input(f"in{index}", value)
            return [np.asarray(extractor.extract(name)[1]) for name in outputs]

    return [run] * streams


PEERS = {"onnxruntime": load_onnxruntime, "openvino": load_openvino, "ncnn": load_ncnn}


def time_runs(run: Callable[[], object], least: int, seconds: float, fps: float = 0) -> list[float]:
    times: list[float] = []
    first = time.perf_counter()
    while len(times) < least or time.perf_counter() - first < seconds:
        start = time.perf_counter()
        run()
        times.append((time.perf_counter() - start) * 1000)
        if fps:
            time.sleep(max(first + len(times) / fps - time.perf_counter(), 0))
    return times


def time_streams(runs: list[Run], least: int, seconds: float, fps: float = 0) -> list[float]:
    with ThreadPoolExecutor(len(runs)) as pool:
        others = [pool.submit(time_runs, run, least, seconds, fps) for run in runs[1:]]
        times = time_runs(runs[0], least, seconds, fps)
        return times + [ms for other in others for ms in other.result()]


def peak_resident_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("model", type=Path)
    parser.add_argument("folder", type=Path, help="has inputs.npz, and receives the outputs")
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--streams", type=int, default=1)
    parser.add_argument("--fps", type=float, default=0)
    parser.add_argument("--runs", type=int, default=10)
    arguments = parser.parse_args()
    feed = dict(np.load(arguments.folder / "inputs.npz"))
    importlib.import_module(arguments.peer)

    resident_before, start = peak_resident_bytes(), time.perf_counter()
    runs = PEERS[arguments.peer](arguments.model, feed, arguments.threads, arguments.streams)
    outputs = runs[0]()
    first_result_ms = (time.perf_counter() - start) * 1000
    for index, output in enumerate(outputs):
        np.save(arguments.folder / f"{arguments.peer}_{index}.npy", output)
    del outputs
    time_streams(runs, 2, 0.2)
    resident = peak_resident_bytes() - resident_before

    cpu_before, start = time.process_time(), time.perf_counter()
    times = time_streams(runs, arguments.runs, 1, arguments.fps)
    seconds = time.perf_counter() - start
    report = {
        "median_ms": statistics.median(times),
        "p99_ms": np.percentile(times, 99, method="inverted_cdf"),
        "first_result_ms": first_result_ms,
        "runs_per_second": len(times) / seconds,
        "cpu_percent": 100 * (time.process_time() - cpu_before) / seconds,
        "added_resident_bytes": resident,
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
