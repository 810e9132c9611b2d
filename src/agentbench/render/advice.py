"""What to do next about the cases that a bless cannot, or cannot alone, put right."""

from collections.abc import Collection

from agentbench.review.result import Result
from agentbench.review.verdict import Verdict


def advice(result: Result, blessed: Collection[str] = ()) -> list[str]:
    """Paragraphs in our own words, with commands in backticks and none of the agents' text."""
    waiting = [case for case in result.cases if case.name not in blessed]
    verdicts, origin, said = {case.verdict for case in waiting}, result.origin, []
    if Verdict.STALE in verdicts:
        said.append(_stale(result))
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
    rewritten = (
        file.kind == "cassette" and file.replaces and case.traffic == "live"
        for case in waiting
        for file in case.files
    )
    if origin and origin.pull_request and any(rewritten):
        said.append(
            "If another pull request re-records the same case and merges first, its cassette and "
            "baseline will conflict with these. Do not merge them line by line: take the base "
            "branch's files, push, and bless the new report."
        )
    return said


def _stale(result: Result) -> str:
    opening = "A stale case asks the model something that its cassette does not hold"
    if result.origin is None:
        how = "Run without `--mode replay`, with" if result.mode == "replay" else "Run with"
        return (
            f"{opening}. {how} your provider's key set (`OPENAI_API_KEY`, `ANTHROPIC_API_KEY`) to "
            "record it. Only these cases reach the provider. Without a key, open the pull request "
            "as it is, and a maintainer can record them."
        )
    if result.origin.pull_request:
        return (
            f"{opening}, and this run could not call a provider. With a key: `agentbench run`, "
            "`agentbench bless --all`, and push. Without one, leave it as it is: a maintainer can "
            "review the change, run those two commands on this branch and push the result."
        )
    return (
        f"{opening}. In the merge queue or on the base branch, that means that two changes which "
        "each passed alone have met. Update the pull request's branch from its base, let the check "
        "record the case again, bless it, and queue it again."
    )
