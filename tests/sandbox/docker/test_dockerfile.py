import json
import platform

import pytest

from agentbench.errors import AgentbenchError
from agentbench.sandbox.docker.dockerfile import Base, Dockerfile
from tests.support.containers import OBEDIENT, answer
from tests.support.engine import STEADY_PYTHON


def parse(text):
    return Dockerfile.parse(text, "Dockerfile", "amd64")


def test_base_images_are_found_through_flags_and_arguments():
    dockerfile = """
        ARG TAG="3.12"
        from --platform=$BUILDPLATFORM python:${TAG}-slim AS build
        FROM ${OTHER:-debian}
        FROM $UNSET
        FROM scratch
        COPY --from=Build /a /a
        COPY --from=0 /b /b
        RUN uvx --from=ruff ruff
        COPY --chown=1 \\
          # a comment between the lines
          --from=tools:1 /bin/tool /bin/
    """
    assert parse(dockerfile).bases == [
        Base("python:3.12-slim", "linux/amd64"),
        Base("debian"),
        Base("tools:1"),
    ]


@pytest.mark.parametrize(
    ("text", "line", "feature"),
    [
        ("FROM a\nRUN <<EOF\ntouch /x\nEOF", 2, "a here-document"),
        ("FROM a\r\n\r\nrun python3 <<-'END'\r\nprint(1)\r\nEND", 3, "a here-document"),
        ('FROM a\nRUN true && \\\n  cat >/x <<"EOF"\nENV A=1\nEOF', 2, "a here-document"),
        ("FROM a\nCOPY <<EOF /x\nhello\nEOF", 2, "a here-document"),
        ("FROM a\nONBUILD RUN <<EOF\nls\nEOF", 2, "a here-document"),
        ("# escape=`\nFROM a\nRUN `\n <<EOF\nls\nEOF", 3, "a here-document"),
        ("FROM a\nRUN --mount=type=bind,source=x,target=x ls", 2, "RUN --mount=type=bind"),
        ("FROM a\nRUN --mount=type=cache,from=b,target=x ls", 2, "RUN --mount=type=cache"),
        ("FROM a\nRUN --network=none ls", 2, "RUN --network=none"),
        ("FROM a\nCOPY --chmod=755 x /x", 2, "COPY --chmod=755"),
        ("FROM a\nCOPY --parents x/y /", 2, "COPY --parents"),
        ("FROM a\nADD https://example.com/kit.git#v1 /kit", 2, "ADD of a git repository"),
        ("FROM a\nENV MINOR=${VERSION%.*}", 2, "${VERSION%.*}"),
        ("# syntax=acme/frontend:2\nFROM a", 1, "the front end acme/frontend:2"),
    ],
)
def test_buildkit_syntax_is_refused_with_its_line_and_the_remedy(text, line, feature):
    with pytest.raises(AgentbenchError) as raised:
        parse(text)
    assert str(raised.value).startswith(f"Dockerfile:{line} uses {feature}, which is BuildKit")
    assert str(raised.value).endswith("name it as [build] image.")


@pytest.mark.parametrize(
    "step",
    [
        "RUN echo \"a <<b\" '<<EOF' $((1<<2)) && cat <<<word",
        "RUN echo ${NAME%.*}",
        'CMD ["sh", "-c", "cat <<EOF"]',
        "HEALTHCHECK --interval=5s CMD true",
    ],
)
def test_what_only_looks_like_buildkit_syntax_is_kept(step):
    assert parse(f"# syntax=docker/dockerfile:1\nFROM a\n{step}").text({}).endswith(f"\n{step}\n")


@pytest.mark.docker
def test_platform_arguments_and_cache_mounts_build_as_under_buildkit(project, agent_id):
    project.agent(agent_id, OBEDIENT, manifest={"build": {"dockerfile": "Dockerfile"}})
    project.write(
        f"agents/{agent_id}/Dockerfile",
        f"# syntax=docker/dockerfile:1\nFROM --platform=$BUILDPLATFORM {STEADY_PYTHON}\n"
        "ARG TARGETOS\nARG TARGETARCH\nWORKDIR /app\nCOPY --link . .\n"
        "RUN --mount=type=cache,target=/root/.cache \\\n  echo $TARGETOS/$TARGETARCH >built-for",
    )
    architecture = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), "arm64")
    seen = answer(project, agent_id, "answer = open('built-for').read()")
    assert json.loads(seen) == f"linux/{architecture}\n"
