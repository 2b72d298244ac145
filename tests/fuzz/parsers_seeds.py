"""Seeds for parsers_fuzzer.cpp: a byte that picks the parser, and then its text."""

import io
from pathlib import Path

import numpy as np


def npy_file(array: np.ndarray, version: tuple[int, int] = (1, 0)) -> bytes:
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


ARRAYS = [
    npy_file(np.ones((2, 3), np.float32)),
    npy_file(np.arange(24, dtype=">i2").reshape(2, 3, 4).T, (2, 0)),
    npy_file(np.array([True, False]), (3, 0)),
    npy_file(np.array(1.5)),
    npy_file(np.zeros((0, 4), np.uint8)),
]
LABELS = ["cat\ndog\n", "\ufeffchat \r\nchien\r\n\r\n", "a\n \né\r猫"]
LABELS += [
    "1: 'cat'\n# a gap\n3: 'dog'\n",
    'id,name\n1,"a ""b"", c"\n0,d\n',
    "cat 1\ndog 0\n",
    '{"id2label": {"0": "caf\\u00e9", "2": ["n01", "dog"]}}',
    '["cat", "dog"]',
    "names:\n  - cat\nitem {\n",
]
CLASS_NAMES = [
    "{0: 'person', 1: \"driver's seat\", 2: 'caf\\u00e9'}",
    '["a\\tb", "\\x41\\101"]',
    '{"0": "a", "1": "b"}',
]
EQUATIONS = ["bij,bjk->bik", "...ii->...i", "ij,jk,kl", "a...,...b->b...a", "i , i", "->"]
FLAGS = [
    "shape x=1x3x8x8\nconstant k=1,-2,true\npreset imagenet\ncrop 0.5\noutput y",
    "shape x=2x3x4x4\nshape x=2x3x6x6\nshape k=3\nmean 1\nstd 2\nfill 114\ndecoder classes",
    "shape x=1x3x4x4\nconstant s=0.5,1e3\nstate m=k\nmodel-version 1.2",
    "shape x=1x3x4x4\nconstant s=0\nconstant k=1\noutput y\ntrain from:c",
    "shape x=1x3x32x32\npreset yolo\nthreshold 0.5\noverlap 0.5\nfit letterbox",
]
CGROUPS = ["200000 100000\n\n0::/\n", "max 100000\n\n4:cpu,cpuacct:/a/b\n0::/a"]


def write_seeds(folder: Path, pipit: Path) -> None:
    del pipit
    texts = (LABELS, CLASS_NAMES, EQUATIONS, FLAGS, CGROUPS)
    for parser, seeds in enumerate([ARRAYS, *([t.encode() for t in group] for group in texts)]):
        for index, seed in enumerate(seeds):
            (folder / f"{parser}_{index}").write_bytes(bytes([parser]) + seed)
