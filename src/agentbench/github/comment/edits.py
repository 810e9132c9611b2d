"""What a pull request does to the checks themselves, so that nobody gets green by editing them.

The head is compared with the merge base, both read as data through the API.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from agentbench.compare.policy import Policy
from agentbench.compare.traces import compare
from agentbench.errors import InvalidFileError
from agentbench.files import parse_toml
from agentbench.github.client.api import GitHubError
from agentbench.github.client.layout import (
    REGISTRY_PLACES,
    BenchLayout,
    RegistryLayout,
    read_layout,
    source_of,
)
from agentbench.github.client.payloads import workflow_file
from agentbench.github.client.tree import Contents, Tree
from agentbench.github.comment import loosening
from agentbench.github.comment.loosening import AgentFiles, Loosening
from agentbench.github.job import Job
from agentbench.models import validate
from agentbench.registry.agent import CASE_FILES
from agentbench.registry.cases import parse_cases
from agentbench.registry.manifest import Manifest
from agentbench.review.result import CaseResult, Result
from agentbench.review.verdict import Verdict
from agentbench.runner.findings import findings
from agentbench.trace.load import is_trace_path, trace_from_bytes
from agentbench.trace.model import Trace
from agentbench.trace.redaction import Redactor

_MOST_DIFFS = 50
_IN_SUBMODULE = "lies in a submodule that changed, whose files were not compared"


@dataclass
class Edits:
    loosenings: list[Loosening] = field(default_factory=list)
    # Baselines, as AGENT/CASE.
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    diffs: list[CaseResult] = field(default_factory=list)  # of the first that changed
    failure: GitHubError | None = None  # what cut the search short

    @property
    def notable(self) -> bool:
        """Whether even a green pull request gets a comment. Adding to the checks is no cause."""
        return bool(self.loosenings or self.removed or self.changed)

    def apart_from(self, blessed: tuple[str, ...]) -> "Edits":
        removed, changed = (sorted({*names} - {*blessed}) for names in (self.removed, self.changed))
        return replace(self, removed=removed, changed=changed)


@dataclass(frozen=True)
class _Rewritten:
    agent: str
    case: str
    old: PurePosixPath
    new: PurePosixPath


def find_edits(job: Job, result: Result, *, base: str, head: str, workflow: str) -> Edits:
    """`workflow` is the path of the workflow file that made `result`, with or without its `@ref`.

    `base` is the branch's name: an event's `base.sha` may be older than what the head has merged.
    """
    edits = Edits()
    try:
        old = Tree(job.client, job.client.merge_base(base, head))
        contents = Contents(job.client, job.settings.workspace)
        _Search(edits, contents, old, Tree(job.client, head)).run(result, workflow)
    except GitHubError as error:
        edits.failure = error
    return edits


class _Search:
    def __init__(self, edits: Edits, contents: Contents, old: Tree, new: Tree) -> None:
        self._edits = edits
        self._contents = contents
        self._old, self._new = old, new

    def run(self, result: Result, workflow: str) -> None:
        source = source_of(result)
        old_source = source and self._on_base(source)
        file = PurePosixPath(workflow_file(workflow))
        # A pull request that brings the first checks has none to weaken.
        if (old_source or self._old.entry(file)) and self._differs(file, file):
            self._note(str(file), "the workflow that runs this check is edited")
        if source and self._submodule(self._old, source) != self._submodule(self._new, source):
            self._note(str(source), _IN_SUBMODULE)
        if not (source and old_source):
            return
        self._contents.fetch([(self._old, old_source), (self._new, source)])
        try:
            old = read_layout(self._contents, self._old, old_source)
            new = read_layout(self._contents, self._new, source)
        except InvalidFileError:
            self._note(str(source), "is not valid on one side, so the two were not compared")
            return
        if isinstance(old, RegistryLayout) and isinstance(new, RegistryLayout):
            self._registries(old, new)
        elif isinstance(old, BenchLayout) and isinstance(new, BenchLayout):
            self._edits.loosenings += loosening.of_bench(old.file, new.file)
            agent = next((case.agent for case in result.cases), "bench")
            self._diff(self._baselines(agent, old.baselines, new.baselines)[:_MOST_DIFFS])

    def _on_base(self, source: PurePosixPath) -> PurePosixPath | None:
        """What the same step reads there. A registry that no input names may have moved."""
        found = source == self._first(self._new, REGISTRY_PLACES)
        return self._first(self._old, REGISTRY_PLACES if found else [source])

    def _first(self, tree: Tree, paths: Iterable[PurePosixPath]) -> PurePosixPath | None:
        return next((path for path in paths if self._contents.blob_id(tree, path)), None)

    def _registries(self, old: RegistryLayout, new: RegistryLayout) -> None:
        reconfigured, rewritten = [], []
        for agent, entry in old.entries.items():
            self._edits.loosenings += loosening.of_entry(entry, new.entries.get(agent))
            if agent in new.entries:
                was, now = old.folder(agent), new.folder(agent)
                rewritten += self._baselines(agent, was / "baselines", now / "baselines")
                self._unseen_changes(agent, was, now)
                names = ("agent.toml", *CASE_FILES)
                files_differ = any(self._differs(was / name, now / name) for name in names)
                if files_differ or entry.case != new.entries[agent].case:
                    reconfigured.append(agent)
        for agent in sorted(new.entries.keys() - old.entries.keys()):
            added = self._traces(self._new, new.folder(agent) / "baselines")
            self._edits.added += [f"{agent}/{case}" for case in added]
        settings = [
            (tree, layout.folder(agent) / name)
            for agent in reconfigured
            for tree, layout in ((self._old, old), (self._new, new))
            for name in ("agent.toml", *CASE_FILES)
        ]
        self._diff(rewritten[:_MOST_DIFFS], fetch_too=settings)
        for agent in reconfigured:
            try:
                before = self._agent(self._old, old, agent)
                after = self._agent(self._new, new, agent)
                self._edits.loosenings += loosening.of_agent(before, after)
            except InvalidFileError:
                self._note(agent, "its settings are not valid on one side, so were not compared")

    def _unseen_changes(self, agent: str, was: PurePosixPath, now: PurePosixPath) -> None:
        """Changes that bear on the verdict, but that cannot be called looser or tighter."""
        requirement = was / "requirement.md", now / "requirement.md"
        judged = self._contents.resolve(self._old, was / "cassettes/judge")
        if self._old.entry(judged) and self._differs(*requirement):
            self._note(agent, "`requirement.md`, which its judge goes by, is edited")
        old, new = was / "agent.toml", now / "agent.toml"
        if self._submodule(self._old, old) != self._submodule(self._new, new):
            self._note(agent, _IN_SUBMODULE)

    def _submodule(self, tree: Tree, file: PurePosixPath) -> str | None:
        place = tree.obstacle(self._contents.resolve(tree, file))
        entry = place and tree.entry(place)
        return entry.sha if entry else None

    def _agent(self, tree: Tree, layout: RegistryLayout, agent: str) -> AgentFiles:
        folder, text = layout.folder(agent), self._contents.text
        source = str(folder / "agent.toml")
        manifest = validate(Manifest, parse_toml(text(tree, folder / "agent.toml"), source), source)
        listed = (folder / n for n in CASE_FILES if self._contents.blob_id(tree, folder / n))
        path = next(listed, None)
        cases = parse_cases(text(tree, path), str(path)) if path else ()
        return AgentFiles(layout.entries[agent], manifest, cases)

    def _baselines(self, agent: str, was: PurePosixPath, now: PurePosixPath) -> list[_Rewritten]:
        old, new = self._traces(self._old, was), self._traces(self._new, now)
        self._edits.added += [f"{agent}/{case}" for case in new if case not in old]
        self._edits.removed += [f"{agent}/{case}" for case in old if case not in new]
        changed = [case for case in old if case in new and self._differs(old[case], new[case])]
        self._edits.changed += [f"{agent}/{case}" for case in changed]
        return [_Rewritten(agent, case, old[case], new[case]) for case in changed]

    def _traces(self, tree: Tree, folder: PurePosixPath) -> dict[str, PurePosixPath]:
        folder = self._contents.resolve(tree, folder)
        return {
            str(path.relative_to(folder).with_suffix("")): path
            for path in tree.files(folder)
            if is_trace_path(path.relative_to(folder))
        }

    def _diff(
        self, rewritten: list[_Rewritten], fetch_too: list[tuple[Tree, PurePosixPath]] | None = None
    ) -> None:
        """`fetch_too` rides in the same request."""
        sides = [side for r in rewritten for side in ((self._old, r.old), (self._new, r.new))]
        self._contents.fetch(sides + (fetch_too or []))
        for baseline in rewritten:
            try:
                old = self._trace(self._old, baseline.old)
                new = self._trace(self._new, baseline.new)
                # The default policy, whatever the pull request's own says.
                found = findings(old, new, compare(old, new, Policy()))
                names = {"agent": baseline.agent, "case": baseline.case, "verdict": Verdict.DRIFTED}
                self._edits.diffs.append(validate(CaseResult, found | names, str(baseline.new)))
            except InvalidFileError:
                self._note(str(baseline.new), "is not valid on one side, so was not compared")

    def _trace(self, tree: Tree, path: PurePosixPath) -> Trace:
        data = self._contents.read(tree, path)
        return Redactor().trace(trace_from_bytes(data, str(path), path.stem))

    def _differs(self, old: PurePosixPath, new: PurePosixPath) -> bool:
        return self._contents.blob_id(self._old, old) != self._contents.blob_id(self._new, new)

    def _note(self, subject: str, what: str) -> None:
        self._edits.loosenings.append(Loosening(subject, what))
