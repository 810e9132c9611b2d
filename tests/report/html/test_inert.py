"""Trace text stays text: no script runs, and nothing loads."""

import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from agentbench.report.html.bundle import script
from tests.support.browser import agent, user

LIVE = "img, iframe, object, embed, form, link, base, video, b, [onerror], [onload], [src]"


@pytest.fixture
def server():
    """A loopback server that notes every request."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            listening.paths.append(self.path)
            self.send_error(404)

        def log_message(self, *_):
            pass

    listening = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    listening.paths, listening.url = [], f"http://127.0.0.1:{listening.server_port}"
    threading.Thread(target=listening.serve_forever, args=(0.01,), daemon=True).start()
    yield listening
    listening.shutdown()
    listening.server_close()


def test_markup_in_every_field_is_shown_as_text(reports, show, server):
    def markup(field):
        return (
            f"{field}</div>&lt;<script>window.ran=1</script><!--<script>\"'><b>bold</b>"
            f'<img src="{server.url}/img" onerror="window.ran=1"> ![x]({server.url}/md) '
            f"[x](javascript:window.ran=1) <{server.url}/auto>"
        )

    def trace(side):
        called = {
            "name": markup("tool"),
            "arguments": {markup("key"): markup(f"{side}-argument"), "__proto__": {"a": side}},
            "result": markup(f"{side}-result"),
            "latencyMs": 1,
        }
        steps = [user(markup(f"{side}-input")), agent(markup(f"{side}-reply"), called)]
        return {"name": markup("name"), "model": markup(f"{side}-model"), "steps": steps}

    name = "a/<img src=x onerror=window.ran=1>&case=#%"
    cause = {"subject": "tool_schema"} | {k: markup(k) for k in ("name", "path", "before", "after")}
    reports.case("a/runs", trace("old"), trace("new"))
    reports.case(
        name,
        trace("old"),
        trace("new"),
        log=markup("log").encode(),
        problems=[markup("problem")],
        unblessable=markup("unblessable"),
        miss={"request": 1, "causes": [cause]},
        judgement={"answer": "issue", "reason": markup("judge")},
        unstable=reports.cases[0].differences,
        repeats={"runs": 2, "matched": 1, "varied": [markup("varied")], "proposal": markup("toml")},
        replayed_tools=[markup("replayed")],
        timeline=[
            {"kind": "model", "name": markup("span"), "turn": 1, "start_ms": 0, "duration_ms": 1}
        ],
        usage={"tool_calls": 1},
        configuration={"compare": {"policy": markup("policy")}, "budget": {"max_tokens": "<b>"}},
    )
    page = show(problems=[markup("run")], warnings=[markup("warning")], model=markup("flag"))
    texts = []

    def look():
        expect(page.locator(LIVE)).to_have_count(0)
        expect(page.locator("a:not([href^='#'])")).to_have_count(0)
        texts.append(page.locator(".app").text_content())

    look()
    page.locator("nav .entry", has_text="onerror=window.ran=1>&case").get_by_role("link").click()
    expect(page.locator("main h1")).to_have_text(name)
    page.reload()
    page.get_by_text("Settings in force").click()
    for key in "er":
        page.keyboard.press(key)
        look()

    fields = """run warning flag log problem unblessable before after judge varied toml replayed
        span policy tool old-input new-input old-reply new-reply old-result new-model"""
    assert [field for field in fields.split() if markup(field) not in "".join(texts)] == []
    assert '"__proto__"' in texts[-1]
    assert page.evaluate("window.ran") is None
    assert server.paths == []


def test_the_policy_would_stop_markup_that_got_through(browser, reports, server, tmp_path):
    path = reports.write(tmp_path / "report.html")
    with open(path, "a") as file:
        file.write(
            f'<script>window.ran = 1</script><script src="{server.url}/script"></script>'
            f'<img src="{server.url}/img" onerror="window.ran = 1">'
            f'<link rel="stylesheet" href="{server.url}/css"><iframe src="{server.url}"></iframe>'
            "<style>.app { display: none }</style>"
        )
    page = browser.new_page()
    page.goto(path.as_uri())
    expect(page.locator(".app")).to_be_visible()
    assert page.evaluate("window.ran") is None
    assert server.paths == []


def test_the_script_cannot_end_its_own_element_and_never_parses_html():
    assert not re.search(r"</script|<!--|innerHTML|outerHTML|insertAdjacentHTML", script(), re.I)
