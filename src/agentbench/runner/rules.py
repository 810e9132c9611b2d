"""Earlier names, until their last users have moved."""

from agentbench.runner.case_run import Failure as Trouble
from agentbench.runner.verdict import traffic_failure as traffic_trouble

__all__ = ["Trouble", "traffic_trouble"]
