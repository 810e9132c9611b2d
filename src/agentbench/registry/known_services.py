"""Services whose well-known libraries read a key for themselves."""

from typing import Any, NamedTuple


class KnownService(NamedTuple):
    url: str
    key_env: str
    reads: tuple[str, ...]  # requests other than GET that change nothing
    used_by: str  # a regular expression for the modules and classes that call it
    placeholder: str = ""  # for a library that checks its key's form
    serves_model: bool = False

    def upstream(self) -> dict[str, Any]:
        """Its entry in `[[upstreams]]`."""
        entry = self._asdict() | {"reads": list(self.reads)}
        return {key: value for key, value in entry.items() if value and key != "used_by"}


KNOWN_SERVICES = (
    KnownService(
        "https://api.tavily.com",
        "TAVILY_API_KEY",
        ("POST /search", "POST /extract", "POST /crawl", "POST /map"),
        r"(?i:tavily)",
    ),
    KnownService(
        "https://google.serper.dev", "SERPER_API_KEY", ("POST /*",), r"SerperDevTool|GoogleSerper"
    ),
    KnownService("https://serpapi.com", "SERPAPI_API_KEY", (), r"SerpAPIWrapper|SerpApi\w+Tool"),
    KnownService(
        "https://api.exa.ai",
        "EXA_API_KEY",
        ("POST /search", "POST /contents", "POST /findSimilar", "POST /answer"),
        r"\bexa[_-](py|js)\b|langchain[_/]exa\b|EXASearchTool",
    ),
    KnownService(
        "https://api.firecrawl.dev",
        "FIRECRAWL_API_KEY",
        ("POST /*/scrape", "POST /*/search", "POST /*/map"),
        r"(?i:firecrawl)",
    ),
    KnownService("https://api.search.brave.com", "BRAVE_API_KEY", (), r"BraveSearchTool"),
    KnownService(
        "https://api.openweathermap.org", "OPENWEATHERMAP_API_KEY", (), r"OpenWeatherMapAPIWrapper"
    ),
    KnownService(
        "https://router.huggingface.co",
        "HF_TOKEN",
        ("POST /*",),
        r"\b(Async)?InferenceClient(Model)?\b|HuggingFaceEndpoint",
        "hf_placeholder",
        serves_model=True,
    ),
    KnownService(
        "https://ai-gateway.vercel.sh",
        "VERCEL_OIDC_TOKEN",
        ("POST /*",),
        r"\bvercel[./]oidc\b",
        "e30.eyJleHAiOjk5OTk5OTk5OTl9.placeholder",  # a JWT that only says it has not expired
        serves_model=True,
    ),
    KnownService(
        "https://ai-gateway.vercel.sh",
        "AI_GATEWAY_API_KEY",
        ("POST /*",),
        r"@ai-sdk/gateway",
        serves_model=True,
    ),
)
