"""Seeds `random`, numpy's global generator and the names of temporary files."""

from __future__ import annotations

import sys

from .imports import when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# These draw a delay for each retry. A recording has retries that its replay has not, so they must
# not draw from the agent's sequence.
_RETRYING = (
    *("anthropic._base_client", "groq._base_client", "openai._base_client", "backoff._jitter"),
    *("botocore.retries.standard", "botocore.retryhandler", "langgraph.pregel._retry"),
    *("litellm.utils", "stripe._http_client", "tenacity.wait", "urllib3.util.retry"),
)


def install() -> None:
    for name in _RETRYING:
        when_imported(name, _use_own_generator)


def start(seed: int) -> None:
    when_imported("random", lambda random: random.seed(seed))
    when_imported("numpy.random", lambda random: random.seed(seed))
    when_imported("tempfile", lambda tempfile: _seed_names(tempfile, seed))


def _use_own_generator(module: Any) -> None:
    random = sys.modules.get("random")
    if random and module.random is random:
        module.random = random.SystemRandom()
    elif random and module.random is random.random:
        module.random = random.SystemRandom().random


def _seed_names(tempfile: Any, seed: int) -> None:
    """Each calling module has its own sequence, as a library may be imported before the case."""
    generators: dict[str, Any] = {}

    class Names(tempfile._RandomNameSequence):  # type: ignore[misc]
        @property
        def rng(self) -> Any:
            frame = sys._getframe(1)
            while frame.f_back and frame.f_globals is vars(tempfile):
                frame = frame.f_back
            caller = str(frame.f_globals.get("__name__"))
            if caller not in generators:
                generators[caller] = tempfile._Random(f"{seed} {caller}")
            return generators[caller]

    tempfile._name_sequence = Names()
