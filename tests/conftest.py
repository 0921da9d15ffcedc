import os

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every program that the tests need, so there a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr[-1]}"
    return report
