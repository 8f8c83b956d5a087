"""A pytest plugin for an environment with no PyTorch: a test that stops for want of it counts as skipped."""

import re

import pytest

# Python's words, and those of `lcspark.domain.support.extras.needs`.
_WANTS_PYTORCH = re.compile(r"^E .*(No module named 'torch'|needs torch, from lcspark's)", re.MULTILINE)


def _skip_if_it_wants_pytorch(report):
    if report.failed and _WANTS_PYTORCH.search(report.longreprtext):
        report.outcome, report.longrepr = "skipped", (report.fspath, 0, "needs PyTorch")
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _skip_if_it_wants_pytorch((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _skip_if_it_wants_pytorch((yield))
