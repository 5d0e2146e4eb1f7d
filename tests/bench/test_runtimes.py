import re
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from milepost.bench.costs import Call, Rates
from milepost.bench.options import Options
from milepost.bench.runner import ENVIRONMENTS, Bench
from milepost.bench.runtimes.compressed import load_compressor
from milepost.bench.scripted import ScriptedModel
from milepost.core.usage import Usage
from milepost.learn.statistics import interval
from milepost.steps.models import CacheRules, Completion, Habits, Prompt
from milepost.steps.models.providers import PROVIDERS


def results(runtimes, horizon, environment="warehouse", seeds=1, **more):
    names = tuple(runtimes.split())
    options = Options(
        environment=environment, model="scripted", runtimes=names, horizons=(horizon,), seeds=seeds, **more
    )
    return Bench(options, {}).run().results


@pytest.fixture
def prompts(monkeypatch):
    seen, complete = [], ScriptedModel.complete

    def spy(self, prompt, tick):
        seen.append(prompt)
        return complete(self, prompt)

    monkeypatch.setattr(ScriptedModel, "complete", spy)
    return seen


def test_mileposts_prompt_is_flat_and_its_total_linear():
    (short,), (long,) = results("milepost", 100), results("milepost", 200)
    assert long.score == 1 and long.max_prompt_chars <= short.max_prompt_chars * 1.1
    assert long.total_tokens / short.total_tokens == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize("environment", ENVIRONMENTS)
def test_the_policy_is_right_when_the_facts_are_in_view(environment):
    *keepers, window = results("prompt memory stateful skill-state milepost window", 30, environment)
    for result in keepers:
        assert result.score == 1 and set(result.errors) <= {"guard"}, result
    assert window.score < 1 and window.max_prompt_chars <= 1800


def test_the_policy_knows_only_its_prompt():
    model = ScriptedModel(ENVIRONMENTS["warehouse"])
    order = "Latest Observation:\nEvent 2: A customer orders item_1."
    told = model.complete(Prompt("", f"History:\nResult: Stored item_1 on shelf_77.\n{order}"))
    assert told.text.endswith("Action: Ship item_1 shelf_77")
    assert model.complete(Prompt("", order)).text.endswith("Action: Wait")


def test_runtimes_get_the_same_observations(prompts):
    results("window milepost", 10, noise=5)
    seen = [prompt.changing[prompt.changing.rindex("Event ") :] for prompt in prompts]
    assert seen[:10] == seen[10:]
    assert {len(text.splitlines()) for text in seen} == {7}


def test_a_capped_summary_loses_what_does_not_fit():
    capped, memory = results("summary memory", 30, "warehouse-dense", budget=900)
    assert capped.max_prompt_chars <= 900 and capped.score < memory.score


@pytest.mark.parametrize(("kind", "error"), [("overwrite", "lost_key"), ("copy", "wrong_value")])
def test_the_guards_catch_slips(kind, error):
    slips = {"slips": 0.2, "slip_kinds": (kind,)}
    plain, guarded = results("skill-state milepost", 60, **slips)
    (bare,) = results("milepost", 60, without=("overwrite", "invariants", "effects", "recall"), **slips)
    assert plain.errors[error] and guarded.score > max(plain.score, bare.score)


def test_only_recall_brings_the_late_fact_back():
    plain, guarded = results("skill-state milepost", 41, scenario="late-fact")
    (bare,) = results("milepost", 41, scenario="late-fact", without=("recall",))
    assert (plain.recovered, guarded.recovered, bare.recovered) == (0, 1, 0)


@pytest.mark.parametrize("environment", ["warehouse", "repository", "repository-release"])
def test_alerts_and_retractions_reach_the_state(environment):
    for scenario, horizon in ENVIRONMENTS[environment].scenarios.items():
        if scenario != "late-fact":
            (result,) = results("skill-state", horizon, environment, scenario=scenario)
            assert (result.score, result.recovery_steps, result.errors) == (1, 0, {}), scenario


def test_llmlingua_is_held_to_the_budget(monkeypatch, prompts):
    class Compressor:
        def __init__(self, model_name, device_map):
            self.get_token_length = len

        def compress_prompt(self, context, target_token):
            return {"compressed_prompt": "".join(context).replace("compare", "PRUNED")}

    monkeypatch.setitem(sys.modules, "llmlingua", SimpleNamespace(PromptCompressor=Compressor))
    (result,) = results("llmlingua", 10)
    load_compressor.cache_clear()
    assert result.max_prompt_chars == 1800 and "PRUNED" in prompts[-1].changing


@pytest.mark.parametrize(
    ("explicit", "shared", "marked", "reusable", "cost"),
    [
        (True, 2500, 2800, 2000, 2000 + 800 * 12 + 200 * 10),
        (True, 2500, 2800, 500, 2800 * 12 + 200 * 10),
        (True, 2500, 900, 900, 30_000),
        (False, 2050, 0, 0, 2000 + 1000 * 10),
        (False, 900, 2800, 900, 30_000),
    ],
)
def test_caching_is_priced_by_the_providers_rules(explicit, shared, marked, reusable, cost):
    rates = Rates(fresh=10, read=1, written=12, output=50, rules=CacheRules(1000, explicit, 100))
    call = Call(3000, shared, marked, reusable, 3000, 2, False, None, False)
    assert (rates.uncached([call]), rates.cached([call])) == (30_100, cost + 100)


@pytest.mark.parametrize(
    "provider", [name for name, one in PROVIDERS.items() if one.default and one.price_list]
)
def test_from_50_steps_on_a_cached_transcript_costs_more(provider):
    transcript, ours = results("prompt milepost", 50, price_as=f"{provider}:{PROVIDERS[provider].default}")
    assert ours.cached_cost_usd < transcript.cached_cost_usd < transcript.cost_usd


@pytest.mark.parametrize(
    ("price_as", "asked"), [("anthropic:claude-sonnet-5-5", False), ("openai:gpt-4.1", True)]
)
def test_no_runtime_asks_a_model_that_thinks_for_its_reasoning(prompts, price_as, asked):
    results("prompt stateful skill-state", 1, price_as=price_as)
    assert ["reason" in f"{prompt.fixed}{prompt.schema}".lower() for prompt in prompts] == [asked] * 3


@pytest.mark.parametrize("reply", ['{"reasoning": "Action: Wait", "action": "%s"}', "Action: %s"])
def test_a_transcript_is_held_to_a_shape_where_milepost_is(monkeypatch, reply):
    complete, schemas = ScriptedModel.complete, []

    def local(self, prompt, tick):
        schemas.append(prompt.schema)
        completion = complete(self, prompt)
        return replace(completion, text=reply % completion.text.rpartition("Action: ")[2])

    monkeypatch.setattr(ScriptedModel, "complete", local)
    monkeypatch.setattr("milepost.bench.runner.habits_for", lambda prices: Habits())
    assert results("prompt", 5)[0].score == 1
    pattern = schemas[0]["properties"]["action"]["pattern"]
    assert re.search(pattern, "Ship item_1 shelf_0") and not re.search(pattern, "Ship item_1")


@pytest.mark.parametrize(("runtime", "shaped"), [("prompt", True), ("stateful", False)])
def test_a_transcript_is_asked_for_json_just_when_it_is_held_to_it(monkeypatch, prompts, runtime, shaped):
    monkeypatch.setattr("milepost.bench.runner.habits_for", lambda prices: Habits())
    results(runtime, 1)
    assert ("Reply with one JSON object" in prompts[0].fixed) == shaped
    assert (prompts[0].schema is not None) == shaped


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ('{"action": "Fly away"}', "the action must be one of"),
        ('{"move": "Wait"}', "missing required field `action`"),
        ('{"action": "Wait"', "JSON object is malformed"),
        ("I will wait.", "holds no JSON object"),
    ],
)
def test_a_transcript_asked_for_json_is_told_what_was_wrong_with_it(monkeypatch, reply, cause):
    shown = []

    def local(self, prompt, tick):
        shown.append(prompt.changing)
        return Completion(reply, Usage())

    monkeypatch.setattr(ScriptedModel, "complete", local)
    monkeypatch.setattr("milepost.bench.runner.habits_for", lambda prices: Habits())
    results("prompt", 1)
    assert cause in shown[1].rpartition("Error:")[2]


def test_the_policy_draws_again_when_a_guard_refuses_its_slip():
    (ours,) = results("milepost", 200, seeds=5, slips=0.05)
    assert ours.errors["guard"] and "no_action" not in ours.errors


def test_the_model_is_told_of_effects_only_while_they_are_on(prompts):
    results("milepost", 1)
    results("milepost", 1, without=("effects",))
    assert ["Code enters each action's outcome" in prompt.fixed for prompt in prompts] == [True, False]


def test_the_interval_is_wilsons():
    assert interval(0.8, 10) == pytest.approx((0.4902, 0.9433), abs=1e-4)
