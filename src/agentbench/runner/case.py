"""Takes one case from its first run to its verdict. The first verdict that fits is the one."""

import asyncio
import time
from collections.abc import Callable
from typing import Any, TypeVar

from agentbench.cassette.miss import Cause
from agentbench.compare.difference import Comparison, MeaningCheck
from agentbench.compare.moments import parse_instant
from agentbench.compare.traces import compare
from agentbench.errors import AgentbenchError
from agentbench.files import encode
from agentbench.gateway.contract import Traffic
from agentbench.review.result import CaseResult, FileKind
from agentbench.review.verdict import Verdict
from agentbench.runner.confirming import Flaky, confirmed, pause_before_confirming, with_fresh_words
from agentbench.runner.findings import findings, first_turns, preview
from agentbench.runner.judging import judge
from agentbench.runner.options import RunOptions
from agentbench.runner.recorder import Recorder, Take, total_spent
from agentbench.runner.repeats import weigh
from agentbench.runner.rules import Trouble, trouble_with
from agentbench.runner.selection import Task
from agentbench.runner.stored import Stored
from agentbench.sandbox.contract import RuntimeUnavailableError
from agentbench.semantic.meaning import meaning_check
from agentbench.trace.model import Trace, parse_trace
from agentbench.trace.redaction import Redactor

T = TypeVar("T")

_UNBLESSED = "the last run's cassette"


class CaseCheck:
    def __init__(self, task: Task, options: RunOptions, recorder: Recorder) -> None:
        self._task, self._options, self._recorder = task, options, recorder
        self._mode, self._report = options.effective_mode, options.report
        self._policy = task.agent.policy(task.case, live=self._mode == "live")
        self._meaning: MeaningCheck | None = None
        if "semantic" in (self._policy.policy, task.agent.policy(task.case).policy):
            self._meaning = meaning_check(self._policy.model, task.agent.folder)
        self._stored = Stored(task.agent, task.case.id, {})
        self._baseline: Trace | None = None
        self._take: Take | None = None  # the run that stands for the case
        self._comparison: Comparison | None = None
        self._traffic: list[Traffic] = []  # of every run that may have cost something
        self._judge_cassette: bytes | None = None
        self._fields: dict[str, Any] = {}

    async def result(self) -> CaseResult:
        try:
            verdict, problems = await self._verdict()
        except RuntimeUnavailableError:
            raise
        except AgentbenchError as error:
            verdict, problems = Verdict.ERROR, (Redactor().text(str(error)),)
        return self._written(verdict, problems)

    async def _verdict(self) -> tuple[Verdict, tuple[str, ...]]:
        task = self._task
        self._stored = Stored.read(task.agent, task.case.id)
        if (data := self._stored.files.get("baseline")) is not None:
            baseline = parse_trace(data, self._stored.source("baseline"))
            self._baseline = first_turns(baseline, len(task.inputs)) if task.cut_short else baseline
        cassettes = self._cassettes("cassette")
        take = await self._record(cassettes)
        trouble = trouble_with(task, take)
        repeated = self._options.repeat > 1 and (
            take.traffic.source == "live" or self._mode in ("record", "live")
        )
        if repeated and not trouble:
            trouble = await self._repeat(take, cassettes)
        assert self._take
        if self._baseline and not (trouble and trouble.verdict in (Verdict.STALE, Verdict.ERROR)):
            self._comparison = await self._compare(self._baseline, self._take)
        if not trouble or trouble.verdict is Verdict.FLAKY:
            trouble = await self._judge(self._take) or trouble
        if trouble:
            return trouble
        verdict = self._outcome(self._take)
        # Each repeat was confirmed already, but before the judge was asked.
        unconfirmed = not repeated or self._judge_cassette is not None
        if verdict.blessable and not task.unblessable and unconfirmed:
            confirmation = await self._confirm(self._take)
            if isinstance(confirmation, Trouble):
                return confirmation
            self._take = confirmation
        return verdict, ()

    async def _compare(self, baseline: Trace, take: Take) -> Comparison:
        """A word in the place of a volatile id is one only if a second run has another there."""

        async def against(trace: Trace) -> Comparison:
            return await self._think(compare, baseline, trace, self._policy, self._meaning)

        found = await against(take.trace)
        if found.identical or not (baseline.meta.get("volatile") and self._may_run_again):
            return found
        at_best = await against(with_fresh_words(take.trace, None))
        if len(at_best.differences) >= len(found.differences):
            return found
        again = await self._replay(take, confirming=False)
        if again.error or again.traffic.stale or again.traffic.failure:
            return found
        return await against(with_fresh_words(take.trace, again.trace))

    @property
    def _may_run_again(self) -> bool:
        return self._task.agent.manifest.runtime.confirm and not self._options.model

    async def _replay(self, take: Take, *, confirming: bool) -> Take:
        new = {"the new cassette": take.traffic.cassette} if take.traffic.cassette else {}
        now = take.traffic.now
        return await self._recorder.record(self._task, "replay", new, now, confirming=confirming)

    def _outcome(self, take: Take) -> Verdict:
        if self._comparison is None:
            return Verdict.NEW
        if not self._comparison.identical:
            return Verdict.DRIFTED
        if self._mode == "live" or self._task.cut_short:
            return Verdict.PASSED
        files = self._stored.files
        renewed = take.traffic.cassette != files.get("cassette") or (
            self._task.agent.manifest.judge and self._judge_cassette != files.get("judge")
        )
        return Verdict.RERECORDED if renewed else Verdict.PASSED

    async def _record(self, cassettes: dict[str, bytes]) -> Take:
        """An agent that computes with AGENTBENCH_NOW is given its baseline's time again."""
        recorded = self._baseline and self._mode != "record"
        now = parse_instant(self._baseline.meta.get("now")) if self._baseline and recorded else None
        take = self._take = await self._recorder.record(self._task, self._mode, cassettes, now)
        self._traffic.append(take.traffic)
        return take

    async def _repeat(self, first: Take, cassettes: dict[str, bytes]) -> Trouble | None:
        takes: list[Take] = []
        while len(takes) < self._options.repeat:
            take = await self._record(cassettes) if takes else first
            outcome = trouble_with(self._task, take) or await self._confirm(take)
            if isinstance(outcome, Trouble):
                return outcome
            takes.append(outcome)
        table = "compare.live" if self._mode == "live" else "compare"
        runs = [take.trace for take in takes]
        weighed = await self._think(weigh, self._baseline, runs, self._policy, self._meaning, table)
        self._take, self._fields["repeats"] = takes[weighed.chosen], weighed.repeats
        if weighed.agreed:
            return None
        self._fields["unstable"] = weighed.unstable
        problem = (
            f"{len(takes)} runs of the same code disagree, and too few match for "
            f"min_pass = {self._policy.min_pass:g}."
        )
        return Trouble(Verdict.FLAKY, (problem,))

    async def _confirm(self, first: Take) -> Take | Trouble:
        """Replays the new cassette, as the check after the bless will."""
        task, recorder = self._task, self._recorder
        if not self._may_run_again:
            return first
        await asyncio.sleep(pause_before_confirming(first, time.time()))
        second = await self._replay(first, confirming=True)
        policy, adapter = task.agent.policy(task.case), task.agent.adapter
        outcome = await self._think(confirmed, first, second, policy, self._meaning, adapter)
        if isinstance(outcome, Flaky):
            self._fields["unstable"] = outcome.unstable
            self._fields |= {"miss": outcome.miss} if outcome.miss else {}
            return Trouble(Verdict.FLAKY, outcome.problems)
        if self._judge_cassette:
            new = {"the judge's new cassette": self._judge_cassette}
            judged = await judge(recorder.gateway, task, second, "replay", new, confirming=True)
            if judged.trouble:
                problem = "The judge's request differs between two runs. Cover it with masks."
                self._fields["miss"] = judged.traffic.miss
                return Trouble(Verdict.FLAKY, (problem,))
            self._judge_cassette = judged.traffic.cassette
        return outcome

    async def _judge(self, take: Take) -> Trouble | None:
        if not (self._options.judge or self._task.agent.manifest.judge):
            return None
        gateway, cassettes = self._recorder.gateway, self._cassettes("judge")
        judged = await judge(gateway, self._task, take, self._mode, cassettes)
        self._traffic.append(judged.traffic)
        self._judge_cassette, self._fields["judgement"] = judged.traffic.cassette, judged.judgement
        return judged.trouble

    async def _think(self, work: Callable[..., T], *arguments: Any) -> T:
        """The meaning check is slow enough to hold up every other case's model calls."""
        return await asyncio.to_thread(work, *arguments) if self._meaning else work(*arguments)

    def _shelf(self, kind: FileKind) -> tuple[str, str]:
        return self._task.agent.id + "/judge" * (kind == "judge"), self._task.case.id

    def _cassettes(self, kind: FileKind) -> dict[str, bytes]:
        found = {}
        if kind in self._stored.files:
            found[self._stored.source(kind)] = self._stored.files[kind]
        if (unblessed := self._report.unblessed(*self._shelf(kind))) is not None:
            found[_UNBLESSED] = unblessed
        return found

    def _keep(self, kind: FileKind, cassette: bytes | None) -> None:
        """So that a change pays once, even if its case fails, or it is undone and made again."""
        if cassette is None or self._mode == "live" or self._task.cut_short:
            return
        shelf = self._shelf(kind)
        if cassette != self._stored.files.get(kind):
            self._report.keep_unblessed(*shelf, cassette)
        elif cassette == self._report.unblessed(*shelf):
            self._report.drop_unblessed(*shelf)

    def _written(self, verdict: Verdict, problems: tuple[str, ...]) -> CaseResult:
        task = self._task
        budget = task.agent.budget(task.case).model_dump(exclude_none=True)
        policy = {"policy": self._policy.policy} | self._policy.model_dump(exclude_defaults=True)
        fields = {
            "unblessable": task.unblessable if verdict.blessable else None,
            "inputs_left_out": len(task.case.inputs) - len(task.inputs),
            "configuration": {"compare": policy, "budget": budget},
        }
        if self._take:
            fields |= self._about(self._take, verdict) | self._files(self._take, verdict)
        fields |= self._fields
        return CaseResult(
            agent=task.agent.id, case=task.case.id, verdict=verdict, problems=problems, **fields
        )

    def _about(self, take: Take, verdict: Verdict) -> dict[str, Any]:
        sources = {traffic.source for traffic in self._traffic}
        if verdict is Verdict.STALE:
            sources.discard("replayed")  # it stopped where its cassette did not fit
        misses = [take.traffic.miss, *(t.miss for t in self._traffic if t.stale)]
        if verdict in (Verdict.ERROR, Verdict.FAILED, Verdict.FLAKY):
            # That it was recorded for the first time is not why it went wrong.
            misses = [m for m in misses if m and m.causes != (Cause(subject="no_cassette"),)]
        return {
            **findings(self._baseline, take.trace, self._comparison),
            **(preview(take.trace) if verdict is Verdict.NEW else {}),
            "usage": take.usage,
            "miss": None if verdict.passes else next(filter(None, misses), None),
            "traffic": next((s for s in ("live", "replayed") if s in sources), "none"),
            "spent_usd": total_spent([traffic.spent_usd for traffic in self._traffic]),
            "replayed_tools": take.traffic.replayed_tools,
            "timeline": take.traffic.timeline,
        }

    def _files(self, take: Take, verdict: Verdict) -> dict[str, Any]:
        task, report, recording = self._task, self._report, take.trace.to_bytes()
        agent, case = task.agent.id, task.case.id
        self._keep("cassette", take.traffic.cassette)
        self._keep("judge", self._judge_cassette)
        written: dict[str, Any] = {
            "recording": report.write(f"{agent}/recordings/{case}.json", recording)
        }
        if take.log:
            written["log"] = report.write(f"{agent}/logs/{case}.log", encode(take.log))
        if self._baseline and (
            not verdict.passes or (self._comparison and self._comparison.reworded)
        ):
            baseline = Redactor().trace(self._baseline).to_bytes()
            written["baseline"] = report.write(f"{agent}/baselines/{case}.json", baseline)
        if verdict.blessable and not task.unblessable:
            new: dict[FileKind, bytes | None] = {
                "baseline": recording,
                "cassette": take.traffic.cassette,
                "judge": self._judge_cassette,
            }
            written["files"] = self._stored.offer(new, report)
        return written
