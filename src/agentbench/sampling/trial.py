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
        self._first = first
        self._reference, self._tested = reference, first
        self._new, self._control, self._limit = new, control, limit
        self._undecided = f"the limit of {limit} samples a side was reached"
        if not control:
            self._undecided = "a live run has no control to compare with"

    async def run(self, turn: int, usable: Container[Reading]) -> Decision:
        """`usable` holds the samples that the agent could be given."""
        change, reason = await self._test()
        if change is Change.CHANCE:
            self.given = self._replacement(usable) or self._first
        decision = self._decision(turn, change, reason)
        # Noise in the choice of a tool must not hide a change in its arguments, or in a reply.
        if change is Change.CHANCE and self._compare_like_with_like():
            change, reason = await self._test()
            if change in (Change.CHANGED, Change.UNCLEAR):
                return self._decision(turn, change, reason)
        return decision

    def _replacement(self, usable: Container[Reading]) -> Reading | None:
        """A sample that makes the baseline's decision, or at least brings back its tools."""
        tools = self._reference.tools
        on_path = (r for r in self._new.samples if r in usable and r.tools == tools)
        best = min(on_path, key=lambda reading: len(self._traits(reading)), default=None)
        return best if best and (self._tested.tools != tools or not self._traits(best)) else None

    def _compare_like_with_like(self) -> bool:
        """Turns to two answers that call the same tools, if the two so far did not."""
        if self._tested.tools == self._reference.tools:
            return False
        answers, tools = (self.given, *self._new.samples), self._reference.tools
        self._tested = next((r for r in answers if r.tools == tools), self.given)
        alike = (r for r in (self._reference, *self._controls) if r.tools == self._tested.tools)
        self._reference = next(alike, self._tested)
        return True

    def _decision(self, turn: int, change: Change, reason: str | None) -> Decision:
        tested, new, controls = self._tested, self._news, self._controls
        traits = self._traits(tested)
        shown = traits
        if change in (Change.CHANGED, Change.UNCLEAR):
            shown = [t for t in traits if self._hypothesis(t).leans] or traits
        return Decision(
            turn=turn,
            change=change,
            reason=reason,
            findings=findings(shown, tested, new, controls),
            replaced=self.given is not self._first,
            tallies=tallies(traits, tested, new, controls),
        )

    # The two answers that are compared chose the hypotheses, so they are no evidence for them.

    @property
    def _news(self) -> list[Reading]:
        return [r for r in self._new.samples if r is not self._tested][: self._most_counted]

    @property
    def _controls(self) -> list[Reading]:
        samples = self._control.samples if self._control else []
        return [sample for sample in samples if sample is not self._reference]

    @property
    def _most_counted(self) -> int:
        controls = self._control.samples if self._control else []
        return self._limit - (self._tested in self._new.samples or self._reference in controls)

    async def _test(self) -> tuple[Change, str | None]:
        decide = rule.decide if self._control else rule.decide_without_control
        while traits := self._traits(self._tested):
            hypotheses = [self._hypothesis(trait) for trait in traits]
            change = decide(hypotheses, self._most_counted) if self._new.samples else None
            if not (change or (sides := self._next_round())):
                change = Change.UNCLEAR
            if change:
                return change, self._undecided if change is Change.UNCLEAR else None
            try:
                await _draw(sides)
            except NoSampleError as error:
                return Change.UNCLEAR, str(error)
        return Change.REWORDED, None

    def _traits(self, reading: Reading) -> list[Trait]:
        """Those in which it differs from the reference, less free text."""
        new = [self._first, *self._new.samples]
        old = [self._reference, *self._controls] if self._control else new
        return [t for t in differing(self._reference, reading) if not is_free_text(t, old, new)]

    def _hypothesis(self, trait: Trait) -> rule.Hypothesis:
        added = trait in self._tested.traits

        def like_tested(readings: Sequence[Reading]) -> tuple[bool, ...]:
            return tuple((trait in reading.traits) == added for reading in readings)

        return rule.Hypothesis(added, like_tested(self._news), like_tested(self._controls))

    def _next_round(self) -> list[Side]:
        """A side for each sample to draw. The control catches up before both go on."""
        new, control = self._new, self._control
        size = min(rule.ROUND, self._limit - len(new.samples))
        if not (control and new.samples):
            return [new] * size
        behind = len(self._news) - len(self._controls)
        room = self._limit - len(control.samples)
        if behind > 0 and room:
            return [control] * min(behind, room)
        return [new] * size + [control] * min(size, room)


async def _draw(sides: list[Side]) -> None:
    # Each is paid for, so one failure does not cancel the others.
    for failure in await asyncio.gather(*(side.add() for side in sides), return_exceptions=True):
        if failure is not None:
            raise failure
