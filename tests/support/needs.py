import os

import pytest


def unavailable(reason):
    """Skip for want of something outside Python. `.ci/run` provides everything, so there fail."""
    if os.environ.get("AGENTBENCH_TEST_NO_SKIPS"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)
