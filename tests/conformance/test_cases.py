import pytest

from tests.conformance.cases import FLOAT_CASES, INT8_CASE, worst_error
from tests.conformance.runner import RefusedError


@pytest.mark.parametrize("folder", FLOAT_CASES, ids=lambda folder: folder.name)
def test_case(runner, folder):
    assert worst_error(runner, folder) <= 1e-4


def test_integer_convolution_is_refused_by_name(runner):
    with pytest.raises(RefusedError, match="QLinearConv is not supported"):
        worst_error(runner, INT8_CASE)
