"""A case's class, from its differences and its tested decisions. Pure."""

from collections.abc import Sequence

from agentbench.compare.difference import Difference, Kind
from agentbench.review.change import Change, Evidence
from agentbench.sampling.attribution import Origin, Origins
from agentbench.sampling.steps import Steps

_UNTESTED = {
    Origin.READ_FROM_TEXT: "the agent reads its calls from a model's text, which was not tested",
    Origin.OTHER_PATH: "a result, a write or a reply differs, perhaps because of earlier calls",
    Origin.NO_CASSETTE: "there is no committed cassette to take the old settings from",
}
_WORDS_ALONE = (Kind.ARGUMENT_CHANGED, Kind.FREE_TEXT_CHANGED)


def classify(differences: Sequence[Difference], steps: Steps) -> tuple[Change, Evidence]:
    decisions = tuple(step.samples.decision for step in steps.all if step.samples)
    origins = Origins(steps, differences)
    found = [origins.of(difference) for difference in differences]
    reasons = [decision.reason for decision in decisions if decision.reason]
    untested = [index for index, origin in enumerate(found) if origin in _UNTESTED]
    reasons += [_UNTESTED[origin] for origin in found if origin in _UNTESTED]
    evidence = Evidence(
        decisions=decisions,
        not_from_model=tuple(i for i, origin in enumerate(found) if origin is Origin.NOT_MODEL),
        untested=tuple(untested),
        reasons=tuple(dict.fromkeys(reasons)),
    )
    classes = {decision.change for decision in decisions} | {Change.REWORDED}
    if evidence.not_from_model:
        classes.add(Change.CHANGED)
    if untested:
        classes.add(Change.UNCLEAR)
    if any(d.kind.changes_actions and d.kind not in _WORDS_ALONE for d in differences):
        classes.add(Change.CHANCE)
    return next(change for change in Change if change in classes), evidence
