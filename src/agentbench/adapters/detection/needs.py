"""The variables that an agent's source reads, and the packages that it imports."""

import re
import sys
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from importlib.metadata import distributions
from pathlib import Path

from agentbench.adapters.detection.source import Source
from agentbench.adapters.table import ADAPTERS
from agentbench.errors import InvalidFileError
from agentbench.providers import PROVIDERS
from agentbench.registry.tables.value_types import is_withheld

_READ = re.compile(
    r"""\b(?:environ(\[)|environ\.get\(|getenv\(|process\.env\[)\s*["']([A-Z][A-Z0-9_]*)["']"""
    r"""(?!\]\s*=[^=])|\bprocess\.env\.([A-Z][A-Z0-9_]*)"""
)
_SECRET = re.compile(
    r"KEY|TOKEN|SECRET|PASSW|PASSPHRASE|_(PASS|PWD)$|CREDENTIAL|WEBHOOK|DSN|CONNECTION_STRING"
    r"|(DATABASE|DB|MONGO|POSTGRES|REDIS)_UR[IL]"
)
# Taken for a secret, a setting would be struck from traces and be a placeholder in a keyless run.
_SETTING = re.compile(r"(MAX|MIN)_\w*TOKENS|TOKENS?_(LIMIT|BUDGET|COUNT)|TOKENIZER|KEYWORD")
# The gateway sets the first kind, the runtime the second, and the third turns telemetry on.
_SUPPLIED = re.compile(
    "|".join(name for p in PROVIDERS.values() for name in (*p.keys, *p.url_variables))
    + r"|ANTHROPIC_API_BASE|AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN)|PORT"
    r"|HOME|PATH|TMPDIR|TZ|LANG|NODE_OPTIONS|PYTHON.*|AGENTBENCH_.*"
    r"|(LANGSMITH|LANGCHAIN|OTEL|CREWAI)_.*"
)
# Only names that are certain: a guess might install a stranger's package.
_DISTRIBUTIONS = (
    {
        "dotenv": "python-dotenv",
        "IPython": "ipython",
        "typing_extensions": "typing-extensions",
        "google.genai": "google-genai",
    }
    | {
        name: name
        for name in (
            "anthropic",
            "boto3",
            "httpx",
            "litellm",
            "mcp",
            "openai",
            "pydantic",
            "requests",
        )
    }
    | {name: package for a in ADAPTERS.values() for name, package in a.packages.items()}
)
# LangChain imports a provider's package from the model's name.
_BY_MODEL = {
    "langchain_openai": re.compile(r"""["']((azure_)?openai[:"']|gpt-|o\d\b)"""),
    "langchain_anthropic": re.compile(r"""["'](anthropic[:"']|claude-)"""),
}


def variables(texts: Iterable[str], supplied: Collection[str] = ()) -> dict[str, list[str]]:
    """The [runtime] keys that pass on what the source reads, other than `supplied`."""
    required: dict[str, bool] = {}
    for text in texts:
        for indexed, name, in_node in _READ.findall(text):
            required[name or in_node] = bool(indexed) or required.get(name or in_node, False)
    keys: dict[str, list[str]] = {}
    for name in sorted(required):
        if not (_SUPPLIED.fullmatch(name) or is_withheld(name) or name in supplied):
            secret = "secret_env_keys" if required[name] else "optional_secret_env_keys"
            is_secret = _SECRET.search(_SETTING.sub("", name))
            keys.setdefault(secret if is_secret else "env_keys", []).append(name)
    return keys


def requirements(
    sources: Mapping[Path, str], environments: Iterable[Path]
) -> tuple[list[str], list[str]]:
    """Lines for a requirements.txt, and the imports whose package is not known.

    A package is pinned to its version in the first of `environments` that has it.
    """
    names: set[str] = set()
    for file, text in sources.items():
        with suppress(InvalidFileError):
            source = Source(file, text)
            # Several packages share the top name `google`.
            inner = {name for name in _DISTRIBUTIONS if "." in name and source.uses(name)}
            names |= inner | (source.imports - {name.partition(".")[0] for name in inner})
    if any(name.startswith("lang") for name in names):
        code = "\n".join(sources.values())
        names |= {name for name, model in _BY_MODEL.items() if model.search(code)}
    own = {part for file in sources for part in (file.stem, file.parent.name)}
    names -= {*sys.stdlib_module_names, *(own - set(_DISTRIBUTIONS))}
    known = _DISTRIBUTIONS | _installed(environments)
    lines = sorted({known[name] for name in names if name in known})
    return lines, sorted(names - set(known))


def _installed(environments: Iterable[Path]) -> dict[str, str]:
    pins: dict[str, str] = {}
    folders = [str(f) for home in environments for f in home.glob("lib/python*/site-packages")]
    for package in distributions(path=folders):
        for top in {file.parts[0].removesuffix(".py") for file in package.files or ()}:
            # Several packages may share a top folder, as langgraph and langgraph-checkpoint do.
            is_main = package.name.lower().replace("_", "-") == _DISTRIBUTIONS.get(top)
            if top not in pins and (is_main or top not in _DISTRIBUTIONS):
                pins[top] = f"{package.name}=={package.version}"
    return pins
