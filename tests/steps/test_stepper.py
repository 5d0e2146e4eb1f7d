import sqlite3
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from milepost import ActionError, Completion, Guards, InputError, MachineError, Result, Skill, Stepper, Usage
from milepost.core.working_state import merge
from milepost.steps.history import read_steps
from tests.support.scripted_model import ScriptedModel, act


def echo(text="", times: int = 1):
    """Say it back."""
    return text * times


def reject():
    raise ActionError("the shelf is full")


def crash():
    raise KeyboardInterrupt


def look():
    return Result("the screen", image=b"png")


def no_twins(state):
    items = list(state.get("shelves", {}).values())
    return "an item is on two shelves" if len(items) > len(set(items)) else None


SKILL = Skill("Keep the stock.", tools=[echo, reject, crash, look])
STRICT = replace(
    SKILL,
    schema={"properties": {"shelves": {"type": "object", "additionalProperties": {"type": "string"}}}},
    state={"site": {"name": "north"}, "shelves": {f"s{n}": f"i{n}" for n in range(10)}},
    read_only=["site.name"],
    invariants=[no_twins],
    max_state=300,
)
RFC_7386 = [
    ({"a": "b"}, {"a": "c"}, {"a": "c"}),
    ({"a": "b"}, {"b": "c"}, {"a": "b", "b": "c"}),
    ({"a": "b"}, {"a": None}, {}),
    ({"a": "b", "b": "c"}, {"a": None}, {"b": "c"}),
    ({"a": ["b"]}, {"a": "c"}, {"a": "c"}),
    ({"a": "c"}, {"a": ["b"]}, {"a": ["b"]}),
    ({"a": {"b": "c"}}, {"a": {"b": "d", "c": None}}, {"a": {"b": "d"}}),
    ({"a": [{"b": "c"}]}, {"a": [1]}, {"a": [1]}),
    (["a", "b"], ["c", "d"], ["c", "d"]),
    ({"a": "b"}, ["c"], ["c"]),
    ({"a": "foo"}, None, None),
    ({"a": "foo"}, "bar", "bar"),
    ({"e": None}, {"a": 1}, {"e": None, "a": 1}),
    ([1, 2], {"a": "b", "c": None}, {"a": "b"}),
    ({}, {"a": {"bb": {"ccc": None}}}, {"a": {"bb": {}}}),
]


@pytest.mark.parametrize(("before", "patch", "after"), RFC_7386)
def test_the_examples_of_rfc_7386(before, patch, after):
    assert merge(before, patch) == after
    if isinstance(before, dict) and isinstance(patch, dict):
        stepper = Stepper(SKILL, ScriptedModel(act("echo", patch)))
        stepper.step(before)
        assert stepper.state == after


def test_a_prompt_shows_the_state_and_the_latest_step_only():
    first = {"reasoning": "private thought", **act("echo", {"a": 1}, text="oldest")}
    model = ScriptedModel(first, {"action": {"tool": "echo", "args": {"text": "newer"}}}, act("echo"))
    stepper = Stepper(SKILL, model, task="Count the stock")
    for event in ("event one", "event two", "event three"):
        stepper.step(observation=event)
    assert model.shown.splitlines() == [
        'State: {"a":1}',
        'Last action: {"tool":"echo","args":{"text":"newer"}}',
        "Result: newer",
        "Observation: event three",
    ]
    (fixed,) = {prompt.fixed for prompt in model.prompts}
    assert "Count the stock" in fixed and "echo(text?, times?: integer) Say it back." in fixed
    assert len(fixed) < 600
    assert not any("private thought" in prompt.changing for prompt in model.prompts)


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        ("", "no JSON object"),
        ('{"patch": {"a": 1}, "action": {"tool": "ec', "malformed"),
        ('{"patch": {"a": NaN}, "action": {"tool": "echo"}}', "required form"),
        ('{"patch": {"a": "\\ud800"}, "action": {"tool": "echo"}}', "required form"),
        ({"state_patch": {"a": 1}, "action": {"tool": "echo"}}, "state_patch"),
        ({"patch": [1], "action": {"tool": "echo"}}, "$.patch"),
        ('{"action": {"tool": "echo"}, "patch": ' + '{"a":' * 40 + "1" + "}" * 41, "nested"),
        (act("fly", {"a": 1}), "no tool fly"),
        (act("echo", {"a": 1}, times="twice"), "args of echo"),
        (act("echo", {"shelves": {"s1": 5}}), "schema at shelves.s1"),
        (act("reject", {"a": 1}), "the shelf is full"),
        (Completion('{"action": {"tool": "echo"}}', Usage(100, 40, 10, 0.25), "cut"), "cut off"),
    ],
)
def test_a_bad_reply_changes_nothing_and_is_retried_with_the_same_observation(reply, problem):
    model = ScriptedModel(reply, act("echo"))
    stepper = Stepper(STRICT, model)
    step = stepper.step(observation="an order")
    assert model.shown.startswith(model.prompts[0].changing) and problem in model.shown
    assert stepper.state == STRICT.state
    assert (step.fault, step.usage) == (None, Usage(200, 80, 20, 0.5))


@pytest.mark.parametrize(
    ("guard", "reply", "advice"),
    [
        ("overwrite", act("echo", {"shelves": None}), '"overwrite": true'),
        ("read_only", act("echo", {"site": None}), "site.name is read-only"),
        ("size", act("echo", {"notes": "x" * 300}), "to null"),
        ("invariants", act("echo", {"shelves": {"s1": "i2"}}), "two shelves"),
        ("rollback", act("reject", {"shelves": {"s1": "new"}}), "shelf is full"),
    ],
)
def test_each_guard_refuses_until_it_is_switched_off(guard, reply, advice):
    on = Stepper(STRICT, ScriptedModel(reply, reply), guards=Guards(attempts=2))
    assert advice in on.step().fault.message
    assert on.state == STRICT.state
    off = Stepper(STRICT, ScriptedModel(reply), guards=Guards(**{guard: False}))
    assert off.step().fault is None
    assert off.state == merge(STRICT.state, reply["patch"])


def test_a_list_may_grow_but_shrinks_much_only_on_purpose():
    emptying = act("echo", {"todo": [0]})
    model = ScriptedModel(act("echo", {"todo": list(range(11))}), emptying, {**emptying, "overwrite": True})
    stepper = Stepper(SKILL, model)
    assert not stepper.step({"todo": list(range(10))}).refusals
    assert "10 of the state's 11" in stepper.step().refusals[0]
    assert stepper.state == {"todo": [0]}


@pytest.mark.parametrize(("effects", "shelf"), [(True, "right"), (False, "wrong")])
def test_effects_outrank_a_wrong_patch(effects, shelf):
    def stored(state, action, result):
        return {"shelves": {result.text: "box"}} if result.text else None

    skill = replace(SKILL, invariants=[no_twins], effects=[stored])
    model = ScriptedModel(act("echo", {"shelves": {"wrong": "box"}}, text="right"), act("echo"))
    stepper = Stepper(skill, model, guards=Guards(effects=effects))
    stepper.step()
    stepper.step()
    assert stepper.state == {"shelves": {shelf: "box"}}
    assert ("patch was dropped" in model.shown) == effects


@pytest.mark.parametrize(("texts", "ends_at"), [("aaaaaaa", 5), ("abababa", 6), ("abacadaeaf", None)])
def test_a_loop_is_pointed_out_and_then_ended(texts, ends_at):
    replies = [act("echo", text=text) for text in texts]
    model = ScriptedModel(*replies)
    stepper = Stepper(SKILL, model)
    assert next((stepper.count for _ in texts if stepper.step().fault), None) == ends_at
    assert "same result" in model.shown
    unguarded = Stepper(SKILL, ScriptedModel(*replies), guards=Guards(loops=False))
    assert not any(unguarded.step().fault for _ in texts)


def test_recall_finds_what_was_cut_and_puts_a_correction_first():
    long = "noise line\n" * 3_000 + "the door code is 1111\n" + "noise line\n" * 3_000
    search = act("recall", query='door "code" (')
    model = ScriptedModel(act("echo", text=long), search, act("echo"), search, act("recall", query="?"))
    stepper = Stepper(SKILL, model)
    stepper.step()
    assert "1111" in stepper.step().result
    assert "1111" not in model.shown and len(model.shown) < 14_000
    stepper.step(observation="Correction: the code is now 2222")
    found = stepper.step().result
    assert found.index("2222") < found.index("1111") and found.count("1111") == 1 and len(found) < 3_200
    assert "Nothing matches" in stepper.step().result


def test_only_the_latest_image_is_shown():
    model = ScriptedModel(act("look"), "not JSON", act("echo"), act("echo"))
    stepper = Stepper(SKILL, model)
    for _ in range(3):
        stepper.step()
    assert [prompt.image for prompt in model.prompts] == [None, b"png", b"png", None]


def test_the_budget_also_stops_retries():
    model = ScriptedModel(act("echo"), "not JSON", act("echo"))
    stepper = Stepper(SKILL, model, budget_usd=0.5)
    assert stepper.step().fault is None
    assert stepper.step().fault.kind == "budget"
    assert (len(model.prompts), stepper.usage.cost_usd) == (2, 0.5)


def test_an_interrupted_action_is_reported_as_unknown_to_its_own_session(tmp_path):
    with (
        Stepper(SKILL, ScriptedModel(act("crash", {"a": 1})), store=tmp_path) as stepper,
        pytest.raises(KeyboardInterrupt),
    ):
        stepper.step()
    model = ScriptedModel(act("echo"), act("echo"))
    with Stepper(SKILL, model, store=tmp_path) as stepper:
        assert stepper.step().number == 2
        assert "outcome is unknown" in model.shown and '{"a":1}' in model.shown
        assert stepper.usage.cost_usd == 0.5
    with Stepper(SKILL, model, store=tmp_path, session=7) as stepper:
        stepper.step()
        assert model.shown == "State: {}"
    assert [(step.session, step.number) for step in read_steps(tmp_path)] == [(0, 1), (0, 2), (7, 1)]
    assert [step.session for step in read_steps(tmp_path, 7)] == [7]


def test_a_newer_or_broken_store_is_refused(tmp_path):
    sqlite3.connect(tmp_path / "steps.db").execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(MachineError, match="newer Milepost"):
        Stepper(SKILL, ScriptedModel(), store=tmp_path)
    (tmp_path / "steps.db").write_text("not a database" * 20)
    with pytest.raises(MachineError, match="Cannot use"):
        list(read_steps(tmp_path))


def test_a_skill_that_cannot_work_is_refused():
    for mistake in (
        {"schema": {"type": "nonsense"}},
        {"schema": {"required": ["a"]}},
        {"tools": [echo, echo]},
    ):
        with pytest.raises(InputError):
            Stepper(Skill("", **mistake), ScriptedModel())


KEYS = st.sampled_from(["site", "name", "shelves", "s1", "s2", "notes"])
SCALARS = st.none() | st.integers(0, 3) | st.sampled_from(["i1", "new", "x" * 200])
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=4)
PATCHES = st.dictionaries(KEYS, VALUES, max_size=2)
REPLIES = st.builds(act, st.sampled_from(["echo", "echo", "reject"]), PATCHES)


@given(st.lists(REPLIES, min_size=1, max_size=6))
def test_a_patch_is_applied_whole_or_leaves_the_state_as_it_was(replies):
    stepper = Stepper(STRICT, ScriptedModel(*replies), guards=Guards(attempts=1))
    for reply in replies:
        before, step = stepper.state, stepper.step()
        assert stepper.state == (before if step.refusals else merge(before, reply["patch"]))
        assert stepper.state["site"]["name"] == "north"
        assert STRICT.violation(stepper.state) is None


@given(script=st.lists(st.tuples(REPLIES, st.none() | PATCHES), min_size=1, max_size=5))
def test_replay_gives_the_same_state(tmp_path_factory, script):
    folder = tmp_path_factory.mktemp("steps")
    skill = replace(SKILL, effects=[lambda state, action, result: {"keys": len(state)}])
    model = ScriptedModel(*(reply for reply, _ in script))
    with Stepper(skill, model, guards=Guards(attempts=1), store=folder) as live:
        for _, from_host in script:
            live.step(from_host)
        with Stepper(replace(skill, state={"edited": 1}), model, store=folder) as replayed:
            assert (replayed.state, replayed.usage) == (live.state, live.usage)
