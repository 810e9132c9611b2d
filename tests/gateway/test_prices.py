import pytest

from agentbench.cassette.format import Call, Request, Response
from agentbench.gateway.prices import bill_for
from agentbench.registry.tables.replay import Price
from tests.support.gateway import play
from tests.support.provider import Provider, Reply

MILLION = {"prompt_tokens": 1_000_000, "completion_tokens": 1_000_000}


def made(model, usage, *, asked=None, cost=None):
    request = Request(service="openai", path="/chat/completions", body={"model": asked or model})
    return Call(
        request=request, response=Response(body={"model": model, "usage": usage}), cost_usd=cost
    )


def test_a_known_model_has_its_list_price():
    assert bill_for(made("gpt-4o-mini-2024-07-18", MILLION), {}).cost_usd == 0.15 + 0.6


def test_cached_tokens_are_counted_once_and_cost_less():
    in_openai = {"prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 900}}
    in_anthropic = {"input_tokens": 100, "cache_read_input_tokens": 900}
    for model, usage in (("gpt-4o", in_openai), ("claude-sonnet-4-6", in_anthropic)):
        bill = bill_for(made(model, usage), {})
        assert bill.input_tokens == 1000
        assert 0 < bill.cost_usd < bill_for(made(model, {"input_tokens": 1000}), {}).cost_usd


@pytest.mark.parametrize(
    "call", [made("my-model", MILLION), made("gpt-4o", None), made("gpt-4o", {"tokens": 5})]
)
def test_an_unknown_model_or_a_missing_count_is_an_unknown_cost_not_zero(call):
    assert bill_for(call, {}).cost_usd is None


def test_the_manifests_price_applies_by_either_name_and_to_recorded_calls():
    prices = {"mine": Price(input=0.5, output=1.5)}
    assert bill_for(made("mine", MILLION, cost=9.0), prices).cost_usd == 2
    assert bill_for(made("/models/mine.gguf", MILLION, asked="mine"), prices).cost_usd == 2


def test_a_model_that_is_tried_in_its_place_does_not_get_that_price():
    prices = {"mine": Price(input=0.5, output=1.5)}
    assert bill_for(made("gpt-4o", MILLION, asked="mine"), prices, "gpt-4o").cost_usd == 12.5


def test_a_new_price_list_does_not_change_what_a_recorded_call_cost():
    assert bill_for(made("gpt-4o", MILLION, cost=0.25), {}).cost_usd == 0.25


def spend(model, limit):
    with Provider(lambda request: Reply("Ok.", input_tokens=100_000, output_tokens=0)) as provider:
        played = play(
            lambda seat: [seat.chat(str(n), model=model) for n in range(5)],
            provider.env,
            options={"max_cost": limit},
        )
    return played.traffic, len(provider.requests)


def test_max_cost_stops_calls_once_it_is_reached():
    traffic, calls = spend("gpt-4o", 0.4)
    assert (calls, traffic.spent_usd) == (2, 0.5)
    assert "reached its --max-cost of $0.4" in traffic.failure
    assert spend("gpt-4o", 0)[1] == 0


def test_max_cost_is_not_kept_by_taking_an_unknown_price_for_zero():
    traffic, calls = spend("my-model", 100)
    assert (calls, traffic.spent_usd, traffic.unpriced) == (1, None, ("my-model",))
    assert '[prices."my-model"]' in traffic.failure
