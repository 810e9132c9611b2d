"""The real entailment model, for the tests marked `semantic`."""

from pathlib import Path

from agentbench.errors import AgentbenchError
from agentbench.semantic.meaning import load_model
from tests.support.needs import unavailable


def default_model():
    try:
        return load_model(None, Path())
    except AgentbenchError as error:
        if "could not be downloaded" not in str(error):
            raise
        unavailable(str(error))
