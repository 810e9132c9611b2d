"""What to do next about the cases that a bless cannot, or cannot alone, put right."""

from collections.abc import Collection

from agentbench.review.result import Result
from agentbench.review.verdict import Verdict


def advice(result: Result, blessed: Collection[str] = ()) -> list[str]:
    """Paragraphs in our own words, with commands in backticks and none of the agents' text."""
    waiting = [case for case in result.cases if case.name not in blessed]
    verdicts, said = {case.verdict for case in waiting}, []
    # On GitHub the remedy depends on the event, so the Action words it.
    if Verdict.STALE in verdicts and result.origin is None:
        said.append(
            "A stale case asks for something that its cassette does not hold. Run again with your "
            f"provider's key set{' and without `--mode replay`' * (result.mode == 'replay')}: only "
            "these cases reach the provider. Without a key, open the pull request as it is, and "
            "a maintainer can record them."
        )
    if Verdict.FLAKY in verdicts:
        said.append(
            "A flaky case behaved in two ways with the same code, so no baseline would stay green. "
            "Make the agent deterministic, or use the setting given with the case."
        )
    if Verdict.FAILED in verdicts:
        said.append(
            "A failed case cannot be blessed. Mend the agent, or change what is asked of it in "
            "`cases.toml`, `agent.toml` or `requirement.md`."
        )
    if result.model:
        said.append(
            "This run tried another model, so it cannot be blessed. To adopt the model, set it in "
            "the agent and run again."
        )
    return said
