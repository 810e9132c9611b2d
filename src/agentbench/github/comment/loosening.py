"""Which changes to a check's settings let more through. Pure."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from agentbench.compare.policy import Policy, resolve
from agentbench.registry.bench import BenchFile
from agentbench.registry.cases import Case, Expect
from agentbench.registry.entries import Entry
from agentbench.registry.manifest import Budget, Manifest

Settings = dict[str, Any]


@dataclass(frozen=True)
class Loosening:
    """`what` is our own text. Every other field is the pull request's."""

    subject: str
    what: str
    cases: tuple[str, ...] = ()  # where it does not apply to the whole subject
    values: tuple[Any, Any] | None = None  # before and after


_LOOSENESS = ("strict", "standard", "semantic", "actions")


def _items(value: Any) -> set[Any]:
    if isinstance(value, dict):
        return {(key, item) for key, items in value.items() for item in items}
    return set(value)


def _grew(old: Any, new: Any) -> bool:
    return bool(_items(new) - _items(old))


def _shrank(old: Any, new: Any) -> bool:
    return _grew(new, old)


def _limit_rose(old: float | None, new: float | None) -> bool:
    return old is not None and (new is None or new > old)


def _rose(old: float, new: float) -> bool:
    return new > old


def _fell(old: float, new: float) -> bool:
    return new < old


def _replaced(old: Any, new: Any) -> bool:
    return old is not None


def _no_longer_implied(old: Sequence[str], new: Sequence[str]) -> bool:
    rest = iter(new)
    return not all(call in rest for call in old)


# By the last part of a setting's name. Any other is asked only whether it changed.
_LOOSER: dict[str, Callable[[Any, Any], bool]] = {
    "policy": lambda old, new: _LOOSENESS.index(new) > _LOOSENESS.index(old),
    **dict.fromkeys(("ignore_tools", "ignore_arguments", "free_text_arguments", "masks"), _grew),
    **dict.fromkeys(("ignore_request", "tools", "allow_writes"), _grew),
    **dict.fromkeys(("ignore_failed_calls", "network", "extraFrames", "missingFrames"), _rose),
    **dict.fromkeys(("results", "min_pass", "confirm"), _fell),
    **dict.fromkeys(Budget.model_fields, _limit_rose),
    "calls": _no_longer_implied,
    "never_calls": _shrank,
    "judge": _replaced,
    "prices": _shrank,
}


def _loosened(old: Settings, new: Settings) -> Iterator[str]:
    for key, before in old.items():
        rule = _LOOSER.get(key.rpartition(".")[2])
        if before != new[key] and (rule is None or rule(before, new[key])):
            # The live policy inherits the other's adjustments, which need saying only once.
            inherited = key.replace(".live.", ".")
            if key == inherited or (old[inherited], new[inherited]) != (before, new[key]):
                yield key


def _prefixed(table: str, settings: Settings) -> Settings:
    return {f"{table}.{key}": value for key, value in settings.items()}


def _policy_settings(table: str, policy: Policy) -> Settings:
    return _prefixed(table, policy.model_dump() | {"results": policy.compares_results})


def _case_settings(manifest: Manifest, case: Case) -> Settings:
    own_budget = case.budget.model_dump(exclude_unset=True) if case.budget else {}
    return {
        **_policy_settings("compare", resolve(manifest.compare, case.compare)),
        **_policy_settings("compare.live", resolve(manifest.compare, case.compare, live=True)),
        **_prefixed("budget", manifest.budget.model_dump() | own_budget),
        **_prefixed("expect", (case.expect or Expect()).model_dump()),
    }


def _agent_settings(manifest: Manifest) -> Settings:
    return {
        **_prefixed("replay", manifest.replay.model_dump()),
        "runtime.confirm": manifest.runtime.confirm,
        "runtime.network": manifest.runtime.network,
        "upstreams.allow_writes": [up.env for up in manifest.upstreams if up.allow_writes],
        "judge": manifest.judge and manifest.judge.model,
        "prices": [(model, price.input, price.output) for model, price in manifest.prices.items()],
    }


def _changed(subject: str, old: Settings, new: Settings) -> list[Loosening]:
    return [Loosening(subject, f"`{k}`", (), (old[k], new[k])) for k in _loosened(old, new)]


def of_entry(old: Entry, new: Entry | None) -> list[Loosening]:
    agent = old.agent_id
    if new is None:
        return [Loosening(agent, "is removed from the registry")]
    if old.enabled and not new.enabled:
        return [Loosening(agent, "is disabled")]
    if old.runs_by_default and not new.runs_by_default:
        return [Loosening(agent, "no longer runs: its `status`", (), (old.status, new.status))]
    found = []
    if new.case < old.case:
        found.append(Loosening(agent, "the `case` budget", (), (old.case, new.case)))
    if _limit_rose(new.step, old.step):
        found.append(Loosening(agent, "the `step` budget", (), (old.step, new.step)))
    return found


@dataclass(frozen=True)
class AgentFiles:
    entry: Entry
    manifest: Manifest
    cases: tuple[Case, ...]

    @property
    def checked(self) -> dict[str, Case]:
        return {case.id: case for case in self.cases[: self.entry.case]}


def of_agent(old: AgentFiles, new: AgentFiles) -> list[Loosening]:
    agent, before, after = old.entry.agent_id, old.checked, new.checked
    found = _changed(agent, _agent_settings(old.manifest), _agent_settings(new.manifest))
    if dropped := tuple(case for case in before if case not in after):
        found.append(Loosening(agent, "no longer checked", dropped))
    kept = [case for case in before if case in after]
    if reworded := tuple(case for case in kept if before[case].inputs != after[case].inputs):
        found.append(Loosening(agent, "`inputs` changed", reworded))
    alike: dict[str, tuple[Loosening, list[str]]] = {}
    for case in kept:
        was = _case_settings(old.manifest, before[case])
        now = _case_settings(new.manifest, after[case])
        for change in _changed(agent, was, now):
            alike.setdefault(repr(change), (change, []))[1].append(case)
    for change, cases in alike.values():
        named = () if len(cases) == len(kept) > 1 else tuple(cases)
        found.append(Loosening(agent, change.what, named, change.values))
    return found


def of_bench(old: BenchFile, new: BenchFile) -> list[Loosening]:
    def settings(bench: BenchFile) -> Settings:
        return {
            **_policy_settings("compare", resolve(bench.compare)),
            **_prefixed("tolerances", bench.tolerances.model_dump(by_alias=True)),
            "baselineDir": bench.baseline_dir,
            "recordingsDir": bench.recordings_dir,
        }

    return _changed(old.name, settings(old), settings(new))
