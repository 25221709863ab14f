import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder that holds corpus/ and reference/, which are not ours to distribute."""
    folder = os.environ.get("ROOMTONE_DATA")
    if not folder:
        pytest.skip("set ROOMTONE_DATA to a folder that holds corpus/ and reference/")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def program():
    """Finds a program on the PATH, or skips the test."""
    return lambda name: shutil.which(name) or pytest.skip(f"{name} is not installed")


def _forbidding_skips():
    report = yield
    if report.skipped and os.environ.get("ROOMTONE_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"this run allows no skips: {report.longrepr[-1]}"
    return report


# A test can skip as it runs, and a whole file as it is collected.
pytest_runtest_makereport = pytest_make_collect_report = pytest.hookimpl(wrapper=True)(_forbidding_skips)
