"""Finds what one step's answer should be compared with, and tests it if it can be tested."""

from dataclasses import dataclass

from agentbench.protocols import ModelRequest
from agentbench.review.change import Change, Decision, Samples
from agentbench.sampling.asking import Asker, NoSampleError
from agentbench.sampling.findings import findings
from agentbench.sampling.recorded import Counterpart
from agentbench.sampling.steps import Step, Steps
from agentbench.sampling.stored_samples import StoredSamples
from agentbench.sampling.traits import Reading, differing
from agentbench.sampling.trial import Side, Trial

_NOT_REPEATED = (
    "the provider runs a tool or keeps the conversation, so the request was not repeated"
)
_CACHED = "the samples are copies of each other, as from a caching proxy"


@dataclass(frozen=True)
class Examiner:
    steps: Steps
    asker: Asker
    stored: StoredSamples
    max_samples: int
    why_off: str
    controlled: bool

    async def examine(self, step: Step, counterpart: Counterpart, *, may_replace: bool) -> None:
        """Sets the step's `samples` and `given`, if its answer makes another decision."""
        call, recorded = step.call, self.steps.recorded
        controls = recorded.controls(step.parts, counterpart) if self.controlled else []
        if not counterpart.on_path and (
            not self.controlled
            or controls == [call.request]  # any difference follows from an earlier decision
            or self.steps.is_made_by_baseline(step)
        ):
            return
        new = Side(lambda: self.asker.ask(call, [call.request]))
        control = Side(lambda: self.asker.ask(call, controls))
        reference = step.first
        try:
            if counterpart.on_path:
                reference = self.steps.read(recorded.answer_of(counterpart.call))
            else:
                self._check(step, controls)
                reference = self._reuse(step, new, control) or await control.draw()
            if reference.is_ignored or step.first.is_ignored:
                return
            decision = None
            if differing(reference, step.first):
                self._check(step, controls)
                if counterpart.on_path:
                    self._reuse(step, new, control)
                decision = await self._trial(step, reference, new, control, may_replace)
        except NoSampleError as error:
            shown = findings(differing(reference, step.first), step.first, (), ())
            decision = unclear(step, None, str(error)).model_copy(update={"findings": shown})
        decision = _unless_unreadable(step, reference, decision)
        if decision is None and not counterpart.on_path:
            decision = Decision(turn=call.turn, change=Change.REWORDED)  # to keep what was paid for
        if decision:
            step.samples = Samples(
                decision=decision,
                request=step.key,
                max_samples=self.max_samples,
                reference=reference.answer,
                from_baseline=counterpart.on_path,
                first=step.first.answer,
                given=step.given.answer,
                new=tuple(reading.answer for reading in (*new.samples, *new.stored)),
                control=tuple(reading.answer for reading in (*control.samples, *control.stored)),
            )

    def _check(self, step: Step, controls: list[ModelRequest]) -> None:
        if not self.max_samples:
            raise NoSampleError(self.why_off)
        if not all(request.is_repeatable for request in (step.call.request, *controls)):
            raise NoSampleError(_NOT_REPEATED)
        if self.controlled and not controls:
            raise NoSampleError("the old settings are for another API, so there is no control")

    def _reuse(self, step: Step, new: Side, control: Side) -> Reading | None:
        """Takes over an earlier run's samples of this request. Returns its reference."""
        if (stored := self.stored.of_request(step)) is None:
            return None
        answers = [*stored.new, stored.first]
        if not step.call.live and stored.given in answers:
            answers.remove(stored.given)  # it is the one that is being tested
        new.stored = [self.steps.read(answer) for answer in answers]
        control.stored = [self.steps.read(answer) for answer in stored.control]
        return None if stored.from_baseline else self.steps.read(stored.reference)

    async def _trial(
        self, step: Step, reference: Reading, new: Side, control: Side, may_replace: bool
    ) -> Decision:
        trial = Trial(
            reference, step.first, new, control if self.controlled else None, self.max_samples
        )
        # Only an answer to this run's very request can go into its cassette.
        decision = await trial.run(step.call.turn, self.asker.drawn if may_replace else ())
        step.given = trial.given
        if self.asker.come_from_a_cache(step.call, new.samples, control.samples):
            return unclear(step, decision, _CACHED)
        return decision


def _unless_unreadable(step: Step, reference: Reading, found: Decision | None) -> Decision | None:
    old, new = reference.unreadable, step.given.unreadable
    harmless = found is None or found.change in (Change.CHANCE, Change.REWORDED)
    if harmless and old != new:
        why = next(iter((new or old).values()))
        return unclear(step, found, f"the facts of a text cannot be read, since {why}")
    return found


def unclear(step: Step, found: Decision | None, reason: str) -> Decision:
    found = found or Decision(turn=step.call.turn, change=Change.UNCLEAR)
    return found.model_copy(update={"change": Change.UNCLEAR, "reason": reason, "tallies": ()})
