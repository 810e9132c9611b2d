"""The recording features that a baseline or cassette was made with.

Each one changes what a run records. A case runs without those that its stored files lack, so an
upgrade keeps it green until `--mode record` records it again.
"""

from enum import StrEnum

from agentbench.errors import InvalidFileError


class Feature(StrEnum):
    REDACTION = "redaction"  # only the secret part of a value is hidden, and login tokens are too
    WRITES = "writes"  # a write to an upstream is a call in the trace
    OBSERVED_CALLS = "observed_calls"  # a tool's function is observed when it runs
    HOSTS = "hosts"  # requests are recorded by host name
    CLOCK = "clock"  # the agent's clock starts at AGENTBENCH_NOW
    SEED = "seed"  # the agent's random generators are seeded


Features = frozenset[Feature]

ALL_FEATURES: Features = frozenset(Feature)


def read_features(listed: object, source: str) -> Features:
    """The features in a stored `features` list. A file without the list has none."""
    if listed is None:
        return frozenset()
    if not (isinstance(listed, list | tuple) and all(isinstance(name, str) for name in listed)):
        raise InvalidFileError(f"{source}: features must be a list of strings.")
    if unknown := [name for name in listed if name not in ALL_FEATURES]:
        raise InvalidFileError(
            f"{source} was recorded with the feature {unknown[0][:40]!r}, which this agentbench "
            "does not have. Upgrade agentbench."
        )
    return frozenset(map(Feature, listed))


def list_features(features: Features) -> list[str]:
    """The `features` list to store."""
    return sorted(feature.value for feature in features)
