"""Real Chromium, and reports made from traces for it to show."""

import json
import shutil
from contextlib import contextmanager

from agentbench.compare.policy import Policy
from agentbench.compare.traces import compare
from agentbench.files import dump_json, sha256
from agentbench.report.html.page import write_html
from agentbench.review.report import Report
from agentbench.review.result import CaseResult, Result
from agentbench.trace.model import parse_trace

REVIEW_ID = "0123456789abcdef0123456789abcdef"
_NAMES = ("chromium", "chromium-browser", "google-chrome")
_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def find_chromium():
    return next(filter(None, map(shutil.which, _NAMES)), None)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=_FLAGS)
        yield browser
        browser.close()


def user(content):
    return {"kind": "user", "content": content}


def agent(content="", *calls):
    return {"kind": "assistant", "content": content, "toolCalls": list(calls)}


def call(name, result="ok", **arguments):
    return {"name": name, "arguments": arguments, "result": result}


class Reports:
    """Builds a report in memory. Its differences come from the real compare."""

    def __init__(self):
        self.cases, self.files = [], {}

    def case(self, name, baseline=None, recording=None, *, policy=None, log=None, **fields):
        """A trace is its list of steps, its whole object, or the bytes of its file."""
        agent_id, case_id = name.split("/", 1)
        traces = {}
        for part, trace in (("baseline", baseline), ("recording", recording)):
            if trace is not None:
                trace = {"name": case_id, "steps": trace} if isinstance(trace, list) else trace
                data = trace if isinstance(trace, bytes) else dump_json(trace)
                fields[part] = self._file(f"{agent_id}/{part}s/{case_id}.json", data)
                traces[part] = parse_trace(data, part)
        if log is not None:
            fields["log"] = self._file(f"{agent_id}/logs/{case_id}.log", log)
        verdict = "new" if baseline is None else "removed"
        if len(traces) == 2:
            meaning = fields.pop("meaning", None)
            found = compare(*traces.values(), Policy(**(policy or {})), meaning)
            fields = dict(found) | fields
            verdict = "passed" if found.identical else "drifted"
        fields.setdefault("verdict", verdict)
        if fields["verdict"] in ("new", "drifted", "removed", "rerecorded"):
            source = fields.get("recording")
            digest = source and sha256(self.files[source])
            change = {"name": f"{case_id}.json", "source": source, "sha256": digest}
            fields.setdefault("files", [{"kind": "baseline", **change}])
        self.cases.append(CaseResult(agent=agent_id, case=case_id, **fields))
        return self

    def _file(self, name, data):
        self.files[name] = data
        return name

    def report(self, **fields):
        fields.setdefault("expected", [case.name for case in self.cases])
        result = Result(registry="registry.toml", cases=self.cases, **fields)
        return Report(result, REVIEW_ID, self.files.__getitem__)

    def write(self, path, **fields):
        path.parent.mkdir(exist_ok=True)
        with open(path, "wb") as out:
            write_html(self.report(**fields), out)
        return path


def real_conversations(shared):
    """The corpus's conversations as traces, by the name of their file."""
    from agentbench.trace.load import load_trace

    files = sorted((shared / "corpus" / "trajectories").glob("*.json"))
    return {path.stem: json.loads(load_trace(path).to_bytes()) for path in files}
