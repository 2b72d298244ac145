import pytest

from tests.conformance import backend_suite as suite
from tests.conformance.backend_suite import Verdict


@pytest.fixture(scope="module")
def results(runner):
    return suite.run_suite(runner)


def test_no_case_is_wrong_or_crashes(results):
    assert {r.name: r.detail for r in results if r.verdict == Verdict.WRONG} == {}


def test_no_case_that_passed_is_refused(results):
    allowed = set(suite.REFUSED_CASES.read_text().split())
    lost = {
        r.name: r.detail for r in results if r.verdict != Verdict.PASSED and r.name not in allowed
    }
    assert lost == {}


def test_supported_ops_and_types_pass(results):
    assert suite.pass_rate(results) >= 0.95


def test_op_table_is_current(results):
    written = suite.OP_TABLE.read_text().partition(suite.TABLE_START)[2]
    assert written == suite.op_table(results), "run ./dev ops"
