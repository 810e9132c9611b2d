"""The tokens that a response reports, and their list price. Both come from genai-prices.

That library is slow to import, so a replay uses the figures in the cassette instead.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from genai_prices.types import Usage, UsageExtractor


def read_usage(response: Any, formats: Iterable[tuple[str, str]]) -> "Usage | None":
    """By the first of the formats that the response has counts in."""
    for usage_format in formats:
        with suppress(TypeError, ValueError):
            return _extractor(*usage_format).extract(response)[1]
    return None


def list_price(usage: "Usage", model: str, providers: Iterable[str | None]) -> float | None:
    """At the first of the providers that has the model. None among them is the model's maker."""
    import genai_prices

    totals = genai_prices.Usage(input_tokens=usage.input_tokens, output_tokens=usage.output_tokens)
    for provider in providers:
        # A router writes openai/gpt-4o, and an ARN ends in the model's id.
        for name in dict.fromkeys((model, model.rpartition("/")[2])):
            # Some providers report details that do not add up to their totals.
            for counts in (usage, totals):
                with suppress(LookupError, ValueError):
                    price = genai_prices.calc_price(counts, name, provider_id=provider)
                    return float(price.total_price)
    return None


@cache
def _extractor(provider: str, flavor: str) -> "UsageExtractor":
    from genai_prices.data_snapshot import get_snapshot

    extractors = get_snapshot().find_provider(None, provider, None).extractors or ()
    found = next(extractor for extractor in extractors if extractor.api_flavor == flavor)
    # Embeddings have no output tokens, and compatible servers leave out what they please.
    return replace(found, mappings=[replace(each, required=False) for each in found.mappings])
