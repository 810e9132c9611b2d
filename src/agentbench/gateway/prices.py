"""The tokens that a call used, and what they cost."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from agentbench.cassette.format import Call
from agentbench.models import table
from agentbench.protocols.recognition import PROVIDERS, protocol_of
from agentbench.registry.tables.replay import Price


@dataclass(frozen=True)
class Bill:
    model: str | None
    input_tokens: int = 0  # cached ones included
    output_tokens: int = 0
    cost_usd: float | None = 0.0  # None where it is not known


def bill_for(call: Call, prices: Mapping[str, Price], asked_for: str | None = None) -> Bill | None:
    """None for a call that no model served. A price in agent.toml comes before a recorded one.

    `asked_for` is the model that --model put in place of the request's.
    """
    request, response = table(call.request.body), table(call.response.body)
    usage = table(response, "usage")
    is_model_call = protocol_of(call.request) is not None
    if not (is_model_call or (call.request.service in PROVIDERS and usage and "model" in request)):
        return None
    asked = asked_for if asked_for and is_model_call else request.get("model")
    names = [name for name in (response.get("model"), asked) if name and isinstance(name, str)]
    model = names[0] if names else None
    if not call.response.ok:
        return Bill(model)
    counts = _counts(usage)
    tokens = counts["input_tokens"], counts["output_tokens"]
    if price := next((prices[name] for name in names if name in prices), None):
        cost: float | None = (tokens[0] * price.input + tokens[1] * price.output) / 1e6
        if not any(tokens) and (price.input or price.output):
            cost = None
    elif call.cost_usd is None and any(tokens) and model:
        cost = _list_price(model, counts, call.request.service)
    else:
        cost = call.cost_usd
    return Bill(model, *tokens, None if cost is None else round(cost, 9))


def _count(usage: dict[str, Any], *keys: str) -> int:
    return next((usage[key] for key in keys if type(usage.get(key)) is int and usage[key] > 0), 0)


def _counts(usage: dict[str, Any]) -> dict[str, int]:
    details = table(usage.get("prompt_tokens_details") or usage.get("input_tokens_details"))
    # Anthropic counts cached tokens beside the input, and OpenAI within it.
    read = _count(usage, "cache_read_input_tokens")
    written = _count(usage, "cache_creation_input_tokens")
    given = _count(usage, "prompt_tokens") or _count(usage, "input_tokens") + read + written
    return {
        "input_tokens": given,
        "output_tokens": _count(usage, "completion_tokens", "output_tokens"),
        "cache_read_tokens": read or _count(details, "cached_tokens"),
        "cache_write_tokens": written,
    }


def _list_price(model: str, counts: dict[str, int], service: str) -> float | None:
    import genai_prices

    usage = genai_prices.Usage(**{key: count for key, count in counts.items() if count})
    # The name alone usually says whose model it is. A router writes openai/gpt-4o.
    for provider in (None, service):
        with suppress(LookupError, ValueError):
            price = genai_prices.calc_price(usage, model.rpartition("/")[2], provider_id=provider)
            return float(price.total_price)
    return None


class Spending:
    """What a whole run has spent, against --max-cost."""

    def __init__(self, limit: float | None) -> None:
        self._limit = limit
        self._spent = 0.0
        self._unpriced: str | None = None

    def add(self, bill: Bill) -> None:
        if bill.cost_usd is None:
            self._unpriced = bill.model or "the model"
        else:
            self._spent += bill.cost_usd

    def refusal(self) -> str | None:
        """Why no further call may go to a provider."""
        if self._limit is None:
            return None
        if self._unpriced:
            return (
                f"--max-cost cannot be kept, since the cost of {self._unpriced} is not known. "
                f'Add [prices."{self._unpriced}"] to agent.toml, or leave out --max-cost.'
            )
        if self._spent >= self._limit:
            return (
                f"The run reached its --max-cost of ${self._limit:g}. Raise it, or run fewer cases."
            )
        return None
