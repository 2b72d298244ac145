"""Planning with the real cuDNN, for GPUs that are not there."""

import os

import pytest

from tests.conformance.cases import CASES
from tests.cuda.plan_models import GPUS, plan


def test_the_cases_get_plans_on_every_gpu(tmp_path):
    models = [
        folder / "model.onnx"
        for folder in CASES
        if "conv3d" in folder.name or "residual" in folder.name
    ]
    assert [problem for model in models for problem in plan(model, [], tmp_path)] == []


@pytest.fixture
def convolution(here, normal):
    here.model("(float[1,8,9,9] x) => (float[] y) { y = Conv(x, w) }", w=normal(8, 8, 3, 3))
    here.compile()
    return here


def test_inspect_prints_engine_and_workspace(convolution):
    text = convolution.succeed("inspect", "m.pipit", "--cuda-device", GPUS[0], "--kernels", "cudnn")
    assert "cudnn:bare_engine_" in text
    assert "workspace" in text


def test_inspect_fails_on_a_step_without_a_plan(convolution):
    assert "no description of a GPU" in convolution.fail(
        "inspect", "m.pipit", "--cuda-device", "m.onnx"
    )
    convolution.model("(uint64[2] x) => (uint64[2] y) { y = Add(x, x) }")
    convolution.compile()
    assert "1 steps have no plan" in convolution.fail(
        "inspect", "m.pipit", "--cuda-device", GPUS[0]
    )


def test_running_without_a_gpu_says_so(convolution):
    hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    assert "GPU" in convolution.fail("bench", "m.pipit", "--device", "cuda", env=hidden)
