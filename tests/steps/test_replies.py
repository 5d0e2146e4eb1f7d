"""How a model is asked to reply, and what it is told about a reply that cannot be used."""

import json
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Struct

from milepost import Completion, Skill, Stepper, Usage
from milepost.core.working_state import merge, violation
from milepost.steps import shapes
from milepost.steps.models import FunctionCall, Habits
from tests.support.scripted_model import FINISH, ScriptedModel, act

TEXTS = {"type": "object", "additionalProperties": {"type": "string"}}
SCHEMA = {
    "$defs": {"node": {"properties": {"name": {"type": "string"}, "next": {"$ref": "#/$defs/node"}}}},
    "properties": {
        "site": {"type": "string"},
        "plan": {"type": "array", "items": {"type": "string"}},
        "facts": TEXTS,
        "chain": {"$ref": "#/$defs/node"},
        "mode": {"enum": ["fast", "slow"]},
        "owner": {
            "anyOf": [
                shapes.closed({"id": {"type": "integer"}}),
                shapes.closed({"team": TEXTS}),
                {"type": "string"},
            ]
        },
    },
    "required": ["facts"],
    "additionalProperties": False,
}


class Box(Struct):
    size: int


def store(item: str, boxes: list[Box] | None = None):
    return f"{item} {boxes}"


def apply(patch: str):
    return patch


SKILL = Skill("Keep the stock.", SCHEMA, {"facts": {}, "site": "north"}, [store, apply], read_only=["site"])


def stepper(*replies, **habits):
    model = ScriptedModel(*replies)
    model.habits = Habits(**habits)
    return Stepper(SKILL, model), model


def calling(*calls, text=""):
    made = (FunctionCall(name, args if isinstance(args, str) else json.dumps(args)) for name, args in calls)
    return Completion(text, Usage(), calls=tuple(made))


@pytest.mark.parametrize(
    ("reply", "is_allowed"),
    [
        (act("store", {"facts": {"a": "b", "c": None}, "plan": None}, item="x", boxes=[{"size": 1}]), True),
        (act("store", {"calc.py": "fixed", "action": {}}, item="x"), False),
        (act("store", {"facts": {"a": 1}}, item="x"), False),
        (act("store", {"facts": None}, item="x"), False),
        (act("store", {"mode": "other"}, item="x"), False),
        (act("store", {"site": "south"}, item="x"), False),
        (act("store", item="x", boxes=[{"size": "large"}]), False),
        (act("apply", item="x"), False),
    ],
)
def test_a_server_is_given_the_whole_shape(reply, is_allowed):
    steps, model = stepper(act("store", item="x"))
    steps.step()
    assert (violation(model.prompts[0].schema, {"reasoning": "", **reply}) is None) == is_allowed


WORDS = st.sampled_from("ab")
MAPS = st.dictionaries(WORDS, WORDS)
NODES = st.recursive(
    st.just({}), lambda node: st.fixed_dictionaries({}, optional={"name": WORDS, "next": node})
)
OWNERS = st.builds(dict, id=st.integers(0, 1)) | st.builds(dict, team=MAPS) | WORDS
OPTIONAL = {
    "plan": st.lists(WORDS),
    "chain": NODES,
    "mode": st.sampled_from(["fast", "slow"]),
    "owner": OWNERS,
}
STATES = st.fixed_dictionaries({"facts": MAPS}, optional=OPTIONAL)


def difference(old, new):
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    changed = {key: difference(old.get(key), value) for key, value in new.items() if old.get(key) != value}
    return dict.fromkeys(old.keys() - new.keys()) | changed


@given(STATES, STATES)
def test_the_shape_allows_the_patch_between_any_two_valid_states(old, new):
    patch = difference(old, new)
    assert merge(old, patch) == new and violation(SCHEMA, new) is None
    assert violation(shapes.of_patch(SCHEMA), patch) is None


@pytest.mark.parametrize("calls_functions", [False, True])
def test_a_model_that_thinks_is_not_asked_for_its_reasoning(calls_functions):
    steps, model = stepper(act("store", item="x"), thinks=True, calls_functions=calls_functions)
    assert steps.step().action and "reason" not in repr(model.prompts[0]).lower()


def test_a_call_carries_the_patch_beside_the_tools_own_arguments():
    flat = ("store", {"item": "x", "patch": {"mode": "fast"}})
    nested = ("apply", {"args": {"patch": "a diff"}, "patch": {"mode": "slow"}})
    steps, model = stepper(calling(flat, text="Storing."), calling(nested), calls_functions=True)
    first, second = steps.step(), steps.step()
    assert (first.result, first.patch, first.reasoning) == ("x None", {"mode": "fast"}, "Storing.")
    assert (second.result, steps.state["mode"]) == ("a diff", "slow")
    offered = {function.name: function.parameters for function in model.prompts[0].functions}
    assert [violation(offered[name], args) for name, args in (flat, nested)] == [None, None]
    assert violation(offered["store"], {"item": "x", "patch": {"other": 1}}) and not model.prompts[0].schema


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        ("All done.", "calls no tool"),
        (calling(("store", '{"item": "x"} {"item')), "required form"),
        (calling(("store", {"item": "x", "patch": []})), "$.patch"),
        (calling(("store", {})), '"item" is a required'),
        (calling(("store", {"item": "x"}), ("store", {"item": "y"})), "none was run"),
    ],
)
def test_a_bad_call_is_refused_with_its_cause(reply, problem):
    steps, model = stepper(reply, calling(("store", {"item": "z"})), calls_functions=True)
    assert steps.step().result == "z None" and problem in model.shown


@pytest.mark.parametrize("reply", ["No JSON", act("apply", diff="x")])
def test_the_example_in_a_refusal_is_itself_accepted(reply):
    steps, model = stepper(reply, act("store", item="x"))
    steps.step()
    steps, _ = stepper(re.search(r"For example: (\{.*\})", model.shown)[1])
    assert steps.step().refusals == []


def test_a_patch_of_the_wrong_shape_is_shown_the_right_one():
    model = ScriptedModel(act("store", {"calc.py": "fixed"}, item="x"), act("store", item="x"))
    schema = {
        "properties": {"plan": SCHEMA["properties"]["plan"], "facts": TEXTS},
        "additionalProperties": False,
    }
    Stepper(replace(SKILL, schema=schema, state={}), model).step()
    assert "calc.py" in model.shown and '{"plan":["..."],"facts":{"KEY":"..."}}' in model.shown


def test_a_refusal_is_a_fault_of_its_own_and_is_not_sent_again():
    steps, model = stepper(Completion("cyber: it asks for an exploit", Usage(100, 0, 5, 0.25), "refused"))
    fault = steps.step().fault
    assert fault.kind == "refusal" and "it asks for an exploit" in fault.message
    assert (len(model.prompts), steps.usage.cost_usd) == (1, 0.25)


def test_a_judges_report_is_held_to_its_form(hold):
    form = shapes.closed({"decision": {"enum": ["done"]}})
    schema = hold(FINISH, role="manager", schema=form).bodies[0]["response_format"]["json_schema"]["schema"]
    replies = ({"reasoning": "", **act("finish", report={"decision": word})} for word in ("done", "maybe"))
    assert [violation(schema, reply) is None for reply in replies] == [True, False]
