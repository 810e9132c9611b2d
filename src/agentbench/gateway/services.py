"""The services behind the gateway, and the variables that lead an agent to it instead."""

from collections.abc import Mapping
from dataclasses import dataclass

from agentbench.cassette.format import TOOLS, Request
from agentbench.registry.manifest import Manifest

PLACEHOLDER_KEY = "agentbench-placeholder-key"


@dataclass(frozen=True)
class Service:
    name: str
    url: str
    configured: bool  # whether the runner has what it takes to call it
    remedy: str  # what to set if it has not
    key: str | None = None
    key_header: str | None = None  # None: the key goes wherever the agent put the placeholder
    allow_writes: bool = True
    refusal: str | None = None  # why it must never be called

    @property
    def is_provider(self) -> bool:
        return self.key_header is not None

    @property
    def label(self) -> str:
        return f"The provider ({self.name})" if self.is_provider else f"The upstream {self.name}"

    def refusal_of(self, request: Request) -> str | None:
        """Why `request` may not be sent."""
        if ".." in request.path.split("/"):
            return f"The agent asked for {request.path}, which leaves the base URL. Correct it."
        if not (self.allow_writes or request.method in ("GET", "HEAD")):
            return (
                f"{request.target} to the upstream {self.name} may change something there. "
                "To send it when recording, add allow_writes = true to its [[upstreams]] entry."
            )
        return self.refusal


_OPENAI_URL, _ANTHROPIC_URL = "https://api.openai.com/v1", "https://api.anthropic.com"
_KEYS = (
    *("OPENAI_API_KEY", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
)


def providers(environ: Mapping[str, str]) -> dict[str, Service]:
    """A base URL alone names a provider too, since a local model needs no key."""
    given = {name: value.strip() for name, value in environ.items() if value.strip()}

    def provider(name: str, url: str | None, default: str, remedy: str, **keys: str) -> Service:
        variable = next((variable for variable in keys if variable in given), next(iter(keys)))
        key = given.get(variable)
        address = (url or default).rstrip("/")
        return Service(name, address, bool(address and (url or key)), remedy, key, keys[variable])

    found = (
        provider(
            "openai",
            given.get("OPENAI_BASE_URL") or given.get("OPENAI_API_BASE"),
            _OPENAI_URL,
            "Set OPENAI_API_KEY",
            OPENAI_API_KEY="authorization",
        ),
        provider(
            "azure",
            given.get("AZURE_OPENAI_ENDPOINT"),
            "",
            "Set AZURE_OPENAI_ENDPOINT and AZURE_OPENAI_API_KEY",
            AZURE_OPENAI_API_KEY="api-key",
            AZURE_OPENAI_AD_TOKEN="authorization",
        ),
        provider(
            "anthropic",
            # Some clients append /v1/messages to this variable, and others /messages.
            given.get("ANTHROPIC_BASE_URL", "").rstrip("/").removesuffix("/v1"),
            _ANTHROPIC_URL,
            "Set ANTHROPIC_API_KEY",
            ANTHROPIC_API_KEY="x-api-key",
            ANTHROPIC_AUTH_TOKEN="authorization",
        ),
    )
    return {service.name: service for service in found}


def upstreams(
    manifest: Manifest, environ: Mapping[str, str], *, may_go_live: bool
) -> dict[str, Service]:
    """One that needs no key is called only if the run `may_go_live` in any case."""
    found = {}
    for upstream in manifest.upstreams:
        key = environ.get(upstream.key_env or "", "").strip() or None
        refusal = None
        if upstream.key_env in _KEYS:
            refusal = (
                f"The upstream {upstream.env} asks for {upstream.key_env}, which goes only to its "
                "own provider. Give key_env a variable of its own in agent.toml."
            )
        found[upstream.env] = Service(
            name=upstream.env,
            url=upstream.url.rstrip("/"),
            configured=bool(key) if upstream.key_env else may_go_live,
            remedy=f"Set {upstream.key_env}" if upstream.key_env else "Use --mode record",
            key=key,
            allow_writes=upstream.allow_writes,
            refusal=refusal,
        )
    return found


def real_keys(manifest: Manifest, environ: Mapping[str, str]) -> list[str]:
    names = (*_KEYS, *(upstream.key_env for upstream in manifest.upstreams if upstream.key_env))
    return [key for name in names if (key := environ.get(name, "").strip())]


def agent_variables(manifest: Manifest, base: str) -> dict[str, str]:
    """They depend on the manifest alone, so an agent behaves the same with keys and without."""
    variables = {
        "AZURE_OPENAI_ENDPOINT": f"{base}/azure",
        "AZURE_OPENAI_API_KEY": PLACEHOLDER_KEY,
        "ANTHROPIC_BASE_URL": f"{base}/anthropic",
        "ANTHROPIC_API_KEY": PLACEHOLDER_KEY,
        "AGENTBENCH_TOOLS_URL": f"{base}/{TOOLS}",
    }
    # Some Azure clients refuse to start beside an OpenAI base URL.
    if manifest.runtime.env.get("OPENAI_API_TYPE") != "azure":
        variables |= {
            "OPENAI_BASE_URL": f"{base}/openai/v1",
            "OPENAI_API_BASE": f"{base}/openai/v1",
            "OPENAI_API_KEY": PLACEHOLDER_KEY,
            # The openai module's own client will not choose between two sets of credentials.
            "OPENAI_API_TYPE": "openai",
        }
    runtime = manifest.runtime
    named = (*runtime.env_keys, *runtime.secret_env_keys, *runtime.optional_secret_env_keys)
    variables |= {
        name: PLACEHOLDER_KEY for name in (*named, *manifest.adapter.env_keys) if name in _KEYS
    }
    for upstream in manifest.upstreams:
        variables[upstream.env] = f"{base}/{upstream.env}"
        if upstream.key_env:
            variables[upstream.key_env] = PLACEHOLDER_KEY
    return variables
