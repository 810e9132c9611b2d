import io
import json
import re
from dataclasses import replace

from agentbench.errors import InvalidFileError
from agentbench.report.html.page import write_html
from tests.support.browser import agent, user

STEPS = [user("Is 1 < 2?"), agent("Yes </div> &amp;")]


def blocks(report):
    out = io.BytesIO()
    write_html(report, out)
    found = re.findall(rb'<div id="(.*?)">([^<&]*)<', out.getvalue())
    return {name.decode(): json.loads(data) for name, data in found}


def test_a_trace_is_embedded_whole(reports):
    report = reports.case("a/one", None, STEPS).report()
    assert blocks(report)["recording-0"] == {"name": "one", "steps": STEPS}


def test_a_missing_file_leaves_the_rest_of_the_page(reports):
    def read(name):
        raise InvalidFileError(f"{name}: no such file")

    report = replace(reports.case("a/one", None, STEPS, log=b"hello").report(), read=read)
    assert list(blocks(report)) == ["index", "case-0"]


def test_cases_that_name_one_file_do_not_multiply_it(reports):
    [case] = reports.case("a/one", None, STEPS).cases
    reports.cases.append(case.model_copy(update={"case": "two"}))
    assert list(blocks(reports.report())) == ["index", "recording-0", "case-0", "case-1"]
