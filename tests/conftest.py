import os
import subprocess
import sys

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report


@pytest.fixture
def cli(tmp_path):
    """Run the command line in the test's folder."""

    def run(*arguments):
        command = [sys.executable, "-m", "infra_gis", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=False)

    return run
