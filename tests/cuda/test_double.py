"""The CUDA libraries' host code, on the test double that CTest puts in the driver's place."""

import pytest

from tests.cuda import conformance


@pytest.mark.parametrize("precision", conformance.TOLERANCES)
def test_cases(precision):
    assert conformance.check_cases(precision) == []


@pytest.mark.parametrize("precision", conformance.TOLERANCES)
def test_random_graphs(precision):
    assert conformance.check_random_graphs(precision, range(40)) == []


def test_plan_cache_is_written_and_never_replaces_another_file(here, normal):
    here.model("(float[1,4,5,5] x) => (float[] y) { y = Conv(x, w) }", w=normal(4, 4, 3, 3))
    here.compile()
    flags = ["m.pipit", "--device", "cuda:0", "--kernels", "cudnn", "--plan-cache"]
    for _ in range(2):
        assert here.succeed("verify", "m.onnx", *flags, "plans").startswith("ok")
    assert (here.path / "plans").read_bytes().startswith(b"PIPTPLAN")
    assert "no plan cache" in here.fail("inspect", *flags, "m.onnx")
