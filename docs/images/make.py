"""Takes the README's screenshots from a real run: `python -m docs.images.make`.

The example agents are run in a copy of the repository, after a change to one tool.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import cmarkgfm
from cmarkgfm.cmark import Options

from agentbench.github.comment.marker import Marker
from agentbench.github.comment.next_steps import next_steps
from agentbench.github.comment.page import COMMENT_LIMIT
from agentbench.github.settings import parse_settings
from agentbench.report.html.page import write_html
from agentbench.report.markdown import render_markdown
from agentbench.review.report import Report, open_report
from agentbench.review.result import Origin
from tests.support.browser import chromium

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
# The order's total no longer includes its shipping, so the agent refunds less.
CHANGE = ("agents/support/tools.py", '"paid": 89.0', '"paid": 81.5')
ORIGIN = Origin(
    name="agentbench",
    repository="example/shop",
    repository_id=1,
    pull_request=42,
    head_sha="4f2a9c1" + "0" * 33,
    tested_sha="4f2a9c1" + "0" * 33,
    run_id=1,
    attempt=1,
)


def run_after_change(folder: Path) -> Report:
    shutil.copytree(ROOT / "agents", folder / "agents")
    shutil.copy(ROOT / "registry.toml", folder)
    name, old, new = CHANGE
    (folder / name).write_text((folder / name).read_text().replace(old, new))
    script = [sys.executable, folder / "agents/support/scripted_provider.py", "0"]
    with subprocess.Popen(
        script, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as provider:
        variable, _, url = provider.stdout.readline().strip().partition("=")
        environ = os.environ | {variable: url, "OPENAI_API_KEY": "unused"}
        run = [sys.executable, "-m", "agentbench", "run", "support", "unit-converter", "--no-view"]
        try:
            subprocess.run(run, cwd=folder, env=environ, check=False)
        finally:
            provider.terminate()
    report = open_report(folder / "agentbench-report")
    result = report.result.model_copy(update={"origin": ORIGIN, "selection": ()})
    return Report(result, report.review_id, report.read)


def comment_page(report: Report, folder: Path) -> str:
    variables = {
        "API_URL": "https://github.example/api",
        "SERVER_URL": "https://github.example",
        "EVENT_NAME": "pull_request",
        "EVENT_PATH": "event.json",
        "REPOSITORY": ORIGIN.repository,
        "REPOSITORY_ID": "1",
        "RUN_ID": "1",
        "SHA": ORIGIN.head_sha,
        "WORKSPACE": str(folder),
    }
    environ = {f"GITHUB_{name}": value for name, value in variables.items()}
    settings = parse_settings(environ | {"INPUT_GITHUB-TOKEN": "unused"})
    footer = next_steps(settings, report.result, Marker.of(report), "pull request", ())
    url = settings.run_url(ORIGIN.run_id, ORIGIN.attempt)
    markdown = render_markdown(report.result, limit=COMMENT_LIMIT, footer=footer, report_url=url)
    body = cmarkgfm.github_flavored_markdown_to_html(markdown, options=Options.CMARK_OPT_UNSAFE)
    return (HERE / "comment.html").read_text().replace("<!-- body -->", body)


def main() -> None:
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        folder = Path(name)
        report = run_after_change(folder)
        with open(folder / "report.html", "wb") as out:
            write_html(report, out)
        page = browser.new_page(viewport={"width": 1280, "height": 1040}, device_scale_factor=0.9)
        page.goto(f"{(folder / 'report.html').as_uri()}#case=support/refund")
        page.get_by_label("Bless support/refund").first.check()
        page.mouse.move(0, 0)
        page.screenshot(path=HERE / "browser.png")

        page = browser.new_page(viewport={"width": 900, "height": 600})
        page.set_content(comment_page(report, folder))
        page.locator("body").screenshot(path=HERE / "comment.png")


if __name__ == "__main__":
    main()
