import pytest

from tests.conformance.random_graphs import FRAME_TARGETS, check
from tests.conformance.runner import Runner


@pytest.mark.parametrize("first", range(0, 400, 50))
def test_random_graphs_match_onnx_runtime(runner, first):
    problems = {seed: check(runner, seed) for seed in range(first, first + 50)}
    assert {seed: problem for seed, problem in problems.items() if problem} == {}


def test_random_graphs_on_camera_frames():
    with Runner(FRAME_TARGETS) as runner:
        problems = {seed: check(runner, seed, frames=True) for seed in range(60)}
    assert {seed: problem for seed, problem in problems.items() if problem} == {}


# oneDNN gave wrong answers for the broadcasts in these, as they were first described to it.
@pytest.mark.parametrize("seed", [5059, 9073, 11642, 15223])
def test_broadcasts_that_onednn_misreads(runner, seed):
    assert check(runner, seed) == ""


# A depthwise convolution of one pixel, whose residual lies under its output and looks like a bias.
@pytest.mark.parametrize("seed", [3514, 5365, 13942, 19439])
def test_a_residual_of_one_pixel(runner, seed):
    assert check(runner, seed) == ""


def test_quantized_random_graphs(runner):
    problems = {seed: check(runner, seed, quantized=True) for seed in range(150)}
    assert {seed: problem for seed, problem in problems.items() if problem} == {}
