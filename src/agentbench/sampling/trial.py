"""Tests one decision: draws samples, a round at a time, until the rule has an answer."""

import asyncio
from collections.abc import Awaitable, Callable, Container, Sequence
from dataclasses import dataclass, field

from agentbench.review.change import Change, Decision
from agentbench.sampling import rule
from agentbench.sampling.asking import NoSampleError
from agentbench.sampling.findings import findings, tallies
from agentbench.sampling.traits import Reading, Trait, differing, is_free_text

Draw = Callable[[], Awaitable[Reading]]


@dataclass
class Side:
    """The answers to one request. Those in `stored` were paid for already, and come first."""

    draw: Draw
    stored: list[Reading] = field(default_factory=list)
    samples: list[Reading] = field(default_factory=list)

    async def add(self) -> None:
        self.samples.append(self.stored.pop(0) if self.stored else await self.draw())


class Trial:
    def __init__(
        self, reference: Reading, first: Reading, new: Side, control: Side | None, limit: int
    ) -> None:
        self.given = first  # the answer that the agent should get
        self._reference, self._first = reference, first
        self._new, self._control, self._limit = new, control, limit
        self._undecided = f"the limit of {limit} samples a side was reached"
        if not control:
            self._undecided = "a live run has no control to compare with"

    async def run(self, turn: int, usable: Container[Reading]) -> Decision:
        """`usable` holds the samples that the agent could be given."""
        change, reason = await self._test(self._first)
        tested = self._first
        if change is Change.CHANCE:
            # One that makes the baseline's decision; failing that, one that calls the same tools.
            tools = self._reference.tools
            on_path = [r for r in self._new.samples if r in usable and r.tools == tools]
            best = min(on_path, key=lambda r: len(self._traits(r)), default=self._first)
            if not self._traits(best):
                self.given = best
            elif self._first.tools != tools and best is not self._first:
                # Its arguments and facts are yet to be tested, and it is no evidence of them.
                self._new.samples.remove(best)
                self._limit -= 1
                later, why = await self._test(best)
                self._new.samples.append(best)
                self.given = best
                if later in (Change.CHANGED, Change.UNCLEAR):
                    change, reason, tested = later, why, best
        new = [sample for sample in self._new.samples if sample is not tested]
        traits = self._traits(tested)
        shown = traits
        if change in (Change.CHANGED, Change.UNCLEAR):
            shown = [t for t in traits if self._hypothesis(t, tested, new).leans] or traits
        return Decision(
            turn=turn,
            change=change,
            reason=reason,
            findings=findings(shown, tested, new, self._controls),
            replaced=self.given is not self._first,
            tallies=tallies(traits, tested, new, self._controls),
        )

    @property
    def _controls(self) -> list[Reading]:
        return self._control.samples if self._control else []

    async def _test(self, first: Reading) -> tuple[Change, str | None]:
        decide = rule.decide if self._control else rule.decide_without_control
        while traits := self._traits(first):
            hypotheses = [self._hypothesis(t, first, self._new.samples) for t in traits]
            change = decide(hypotheses, self._limit) if self._new.samples else None
            if not (change or self._limit):
                change = Change.UNCLEAR
            if change:
                return change, self._undecided if change is Change.UNCLEAR else None
            try:
                await self._draw_round()
            except NoSampleError as error:
                return Change.UNCLEAR, str(error)
        return Change.REWORDED, None

    def _traits(self, reading: Reading) -> list[Trait]:
        """Those in which it differs from the reference, less free text."""
        unchanged = [self._reference, *self._controls] if self._control else self._new.samples
        return [t for t in differing(self._reference, reading) if not is_free_text(t, unchanged)]

    def _hypothesis(self, trait: Trait, first: Reading, new: Sequence[Reading]) -> rule.Hypothesis:
        added = trait in first.traits

        def like_first(readings: Sequence[Reading]) -> tuple[bool, ...]:
            return tuple((trait in reading.traits) == added for reading in readings)

        return rule.Hypothesis(added, like_first(new), like_first(self._controls))

    async def _draw_round(self) -> None:
        drawn = len(self._new.samples)
        size = min(rule.ROUND, self._limit - drawn)
        sides = [self._new] * size
        if self._control and len(self._controls) < drawn:
            sides = [self._control] * (drawn - len(self._controls))
        elif self._control and drawn:
            sides += [self._control] * (drawn + size - len(self._controls))
        # Each is paid for, so one failure does not cancel the others.
        for outcome in await asyncio.gather(*(s.add() for s in sides), return_exceptions=True):
            if outcome is not None:
                raise outcome
