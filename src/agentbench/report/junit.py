"""A Result as JUnit XML: a suite for each agent, and a test for each case."""

from collections import Counter, defaultdict
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from agentbench.report import summary
from agentbench.report.text import one_line
from agentbench.review.result import CaseResult, Result
from agentbench.review.verdict import Verdict

_TAGS = {Verdict.PASSED: None, Verdict.SKIPPED: "skipped", Verdict.ERROR: "error"}
_MOST_LINES = 20


def render_junit(result: Result) -> bytes:
    root = Element("testsuites", name="agentbench")
    suites: defaultdict[str, list[CaseResult]] = defaultdict(list)
    for case in result.cases:
        suites[case.agent].append(case)
    for agent, cases in suites.items():
        SubElement(root, "testsuite", name=agent).extend(map(_test, cases))
    # A reader of this file alone must see that a run with no failing case can still fail.
    if not result.ok and all(case.verdict.passes for case in result.cases):
        suite = SubElement(root, "testsuite", name="agentbench")
        test = SubElement(suite, "testcase", classname="agentbench", name="run")
        message = " ".join([summary.headline(result), *result.problems])
        SubElement(test, "error", message=one_line(message, 1000))
    for element in (*root, root):
        tags = Counter(inner.tag for inner in element.iter())
        names = {
            "tests": "testcase",
            "failures": "failure",
            "errors": "error",
            "skipped": "skipped",
        }
        element.attrib.update({name: str(tags[tag]) for name, tag in names.items()})
    indent(root)
    document: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return document + b"\n"


def _test(case: CaseResult) -> Element:
    test = Element("testcase", classname=case.agent, name=one_line(case.case, 400))
    if case.usage and case.usage.latency_ms is not None:
        test.set("time", f"{case.usage.latency_ms / 1000:.3f}")
    if tag := _TAGS.get(case.verdict, "failure"):
        lines = [
            *case.problems,
            *map(summary.describe_cause, case.miss.causes if case.miss else ()),
        ]
        lines += [
            f"turn {difference.recording.turn}: {summary.describe(difference)}"
            for difference in case.differences[:_MOST_LINES]
        ]
        lines = [one_line(line, 1000) for line in lines]
        first = lines[0] if lines else summary.MEANINGS.get(case.verdict, "")
        outcome = SubElement(test, tag, type=case.verdict.value, message=f"{case.verdict}: {first}")
        outcome.text = "\n".join(lines)
    return test
