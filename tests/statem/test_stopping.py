"""Where a StateM runbook lets the agent stop, and which of its ends are done."""

import json

import pytest

from milepost.hosts import hook, stop_budget
from milepost.runbooks.statem import load_statem
from tests.statem.conftest import events


@pytest.fixture
def stop(project, monkeypatch):
    """The reason for which the Stop hook holds the agent, if it does."""
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "mine")

    def call(again=False):
        event = {"hook_event_name": "Stop", "session_id": "mine", "stop_hook_active": again}
        return (hook.answer(event | {"cwd": str(project.path)}, None) or {}).get("reason")

    return call


def test_state_hooks_belong_to_the_current_entry(statem, start):
    started = start(state_hooks={"name": "onward", "host": "codex"}, b={"next": "a"})
    (active,) = statem("hooks", "active", "--event", "stop", "--host", "codex")["hooks"]
    assert [active] == started["state_hooks"]
    assert (active["name"], active["entry_id"]) == ("onward", started["current_entry_id"])
    held = statem("hooks", "run", "stop", "--command", "my statem")
    assert (held["matched_hooks"], held["decision"], held["hooks"]) == (1, "block", [active])
    assert "onward" in held["reason"] and "my statem cur" in held["reason"]

    statem("goto", "b")
    free = statem("hooks", "run", "stop")
    assert (free["matched_hooks"], free["decision"], statem("hooks", "active")["hooks"]) == (0, "allow", [])
    assert events(statem) == ["start", "state_hook", "goto"]


def test_the_agent_is_held_until_it_reaches_a_stop_state(stop, statem, put):
    statem("start", put("s.json", {"nodes": {"work": {"next": "handoff"}, "handoff": {"next": "work"}}}))
    assert "State: work" in stop() and "goto handoff" in stop(again=True)
    statem("goto", "handoff")
    assert stop() is None


def test_the_environment_can_leave_holding_to_state_hooks(stop, statem, start, monkeypatch):
    monkeypatch.setenv("STATEM_STOP_REQUIRE_STATE_HOOKS", "true")
    start(b={"state_hooks": {"prompt": "Not yet."}, "next": "a"})
    assert stop() is None
    statem("goto", "b")
    assert "Not yet." in stop()


def test_holding_is_bounded_and_a_blocked_move_or_a_new_entry_renews_it(stop, statem, put, monkeypatch):
    monkeypatch.setenv("STATEM_STOP_MAX_CONTINUATIONS_PER_ENTRY", "1")
    edges = ["a", {"to": "done", "condition": {"run": "false"}}]
    statem("start", put("s.json", {"nodes": {"a": {"next": edges}, "done": None}}))

    def holds():
        return sum(bool(stop(again=True)) for _ in range(stop_budget.WITHOUT_PROGRESS + 2))

    assert (holds(), holds()) == (stop_budget.WITHOUT_PROGRESS, 0)
    statem("goto", "done", expect=2)
    assert holds() == stop_budget.WITHOUT_PROGRESS
    statem("goto", "done", expect=2)
    assert holds() == 0
    statem("goto", "a")
    assert holds() == stop_budget.WITHOUT_PROGRESS


def test_a_block_that_is_written_into_state_json_renews_nothing(project, stop, statem, start, put):
    started = start()
    assert all(stop(again=True) for _ in range(stop_budget.WITHOUT_PROGRESS))
    file = f".statem/runs/{started['run_id']}/state.json"
    block = {"event": "goto_blocked", "current_entry_id": started["current_entry_id"]}
    put(file, json.loads(project.read(file)) | {"history": [block]})
    assert (stop(again=True), events(statem)) == (None, ["start"])


def test_a_run_that_was_started_in_a_terminal_holds_nobody_until_it_is_resumed(
    stop, statem, start, monkeypatch
):
    with monkeypatch.context() as terminal:
        terminal.delenv("CLAUDE_CODE_SESSION_ID")
        start()
    assert stop() is None
    statem("start", "s.json")
    assert "State: a" in stop()


def test_an_end_that_is_no_stop_state_is_not_done(project, statem, put):
    spec = put("s.json", {"nodes": {"work": {"next": ["done", "escalate"]}, "done": None, "escalate": None}})
    converted = project.json("convert", spec)
    assert "node escalate" in converted["warnings"][0] and "outcome: stopped" in converted["yaml"]
    statem("start", spec)
    statem("goto", "escalate")
    assert project.json("status")["status"] == "stopped"


@pytest.mark.parametrize(
    ("nodes", "stopped", "warned"),
    [
        ({"a": {"next": ["handoff", "out"]}, "handoff": {"next": "a"}, "out": None}, ["out"], True),
        (
            {"a": {"next": ["ok", "out"], "state_hooks": {"stop_states": "ok"}}, "ok": None, "out": None},
            ["out"],
            True,
        ),
        ({"a": {"next": "handoff"}, "handoff": {"next": "closed"}, "closed": None}, [], False),
        ({"a": {"next": "shipped"}, "shipped": None}, [], False),
        ({"a": {"next": ["shipped", "dropped"]}, "shipped": None, "dropped": None}, [], True),
    ],
)
def test_stop_states_decide_the_outcomes(project, nodes, stopped, warned):
    runbook, warnings = load_statem(json.dumps({"nodes": nodes}), project.path / "s.json")
    assert [name for name, state in runbook.states.items() if state.outcome == "stopped"] == stopped
    assert bool(warnings) == warned
