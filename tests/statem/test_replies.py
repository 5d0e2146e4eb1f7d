"""The keys, files and variables that scripts written for StateM rely on."""

import json
import shlex
from pathlib import Path

import pytest

from milepost.cli.main import main
from tests.statem.conftest import events

MISSING = {"path": "ready", "exists": True}


def test_a_predicate_names_its_file_whether_it_fails_or_passes(project, statem, put):
    nodes = {"a": {"before_transfer": {"path": "../notes.md", "non_empty": True}, "next": "b"}, "b": None}
    statem("start", put("flows/s.json", {"nodes": nodes}))
    (failed,) = statem("goto", "b", expect=2)["details"]["results"]
    assert (failed["type"], statem("cur")["current"]) == ("predicate", "a")
    assert "notes.md" in failed["output"] and "does not exist" in failed["output"]
    project.write("notes.md", "Notes")
    assert str(project.path / "notes.md") in statem("goto", "b")["results"][0]["output"]


def test_save_runs_the_out_hook_of_a_node_with_no_edges(project, statem, start):
    start(b={"out_hook": {"run": "touch saved"}})
    statem("goto", "b")
    statem("save")
    assert (project.path / "saved").exists()


def test_a_predicate_compares_a_value_in_json(statem, start, put):
    start({"condition": {"path": "facts.json", "json_path": "plan.agreed", "equals": True}})
    put("facts.json", {"plan": {"agreed": False}})
    statem("goto", "b", expect=2)
    put("facts.json", {"plan": {"agreed": True}})
    assert statem("goto", "b")["current"] == "b"


def test_only_a_limited_edge_has_the_keys_of_a_limit(statem, start):
    assert "max_attempts" not in start({"condition": MISSING})["next"][0]
    for _ in range(3):
        details = statem("goto", "b", expect=2)["details"]
        assert details["stage"] == "condition"
        assert not {"max_attempts", "attempts_remaining"} & set(details)


def test_spent_attempts_give_a_summary_and_no_results(statem, start):
    start({"condition": MISSING, "max_attempts": 2})
    assert statem("validate", "s.json")["edges"][0]["max_attempts"] == 2
    first, second, spent = (statem("goto", "b", expect=2)["details"] for _ in range(3))
    assert [(each["attempt"], each["max_attempts"]) for each in (first, second)] == [(1, 2), (2, 2)]
    assert (spent["stage"], spent["results"], spent["attempts_used"]) == ("max_attempts", [], 2)
    assert spent["attempts_remaining"] == 0 and "all 2 are used" in spent["summary"]


@pytest.mark.parametrize("limit", [0, -1, True, "2"])
def test_max_attempts_is_a_positive_whole_number(statem, put, limit):
    spec = put("s.json", {"nodes": {"a": {"next": {"to": "b", "max_attempts": limit}}, "b": None}})
    assert "`max_attempts`" in statem("validate", spec, expect=1)["error"]


def test_strict_validation_names_every_unknown_key_at_once(statem, put):
    team = {"max_parallell": 1, "result_schema": {"typez": {}}, "reducer": {"stratgy": "x"}}
    node = {"outhook": None, "dynamic_before_transfer": {"requird": 1}, "multi_agent": team}
    edge = {"from": "a", "to": "b", "in_hook": None, "condition": {"run": "true", "cwdd": "."}}
    nodes = {"a": node | {"state_hooks": {"promt": ""}}, "b": None}
    spec = put("s.json", {"inital": "a", "nodes": nodes, "edges": [edge]})
    assert statem("validate", spec)["ok"]
    error = statem("validate", spec, "--strict", expect=1)["error"]
    for key in (
        "inital",
        "outhook",
        "requird",
        "max_parallell",
        "typez",
        "stratgy",
        "promt",
        "in_hook",
        "cwdd",
    ):
        assert f"unknown key `{key}`" in error
    assert "Did you mean `out_hook`" in error


def test_strict_validation_takes_every_known_key(statem, put):
    reducer = {"strategy": "earliest-candidate", "candidate_field": "n", "require_complete_coverage": True}
    team = {"mode": "fanout_reduce", "reducer": reducer, "task_schema": "video_segment_scan_v1"}
    team |= {"require_all_tasks_done": True, "result_schema": {"required": ["n"], "types": {"n": "Int"}}}
    node = {
        "multi_agent": team,
        "dynamic_before_transfer": {"min_items": 1},
        "state_hooks": "on",
        "next": "b",
    }
    reply = statem("validate", put("s.json", {"nodes": {"a": node, "b": None}}), "--strict")
    assert (reply["ok"], reply["strict"], reply["warnings"]) == (True, True, [])


def test_the_state_directory_can_come_from_the_environment(project, statem, start, monkeypatch):
    monkeypatch.setenv("STATEM_STATE_DIR", str(project.root / "kept"))
    start()
    assert statem("cur")["current"] == "a"
    assert (project.root / "kept/active_run").exists() and not (project.path / ".statem").exists()


def test_an_edges_hook_runs_only_after_the_gates_and_can_hold_the_move(project, statem, start):
    hook = {"run": "touch tried; test -f second"}
    start({"hook": hook}, before_transfer={"run": "test -f first"}, out_hook={"run": "touch left"})
    details = statem("goto", "b", expect=2)["details"]
    assert (details["stage"], details["results"][0]["exit_code"]) == ("before_transfer", 1)
    assert not (project.path / "tried").exists()
    project.write("first", "")
    assert statem("goto", "b", expect=2)["details"]["current"] == "a"
    assert (project.path / "left").exists() and (project.path / "tried").exists()
    project.write("second", "")
    assert statem("goto", "b")["current"] == "b"


def test_a_block_says_whether_yes_is_all_that_it_lacks(project, statem, start, capsys):
    start(before_transfer=[{"items": ["Read", "Tried"]}, MISSING])
    mixed = statem("goto", "b", expect=2)["details"]
    assert "pending_confirmation" not in mixed and "1 automatic check failed" in mixed["summary"]
    project.write("ready", "")
    details = statem("goto", "b", expect=2)["details"]
    assert [(each["type"], each["purpose"]) for each in details["pending_confirmation"]] == [
        ("checklist", "before_transfer")
    ]
    assert main(["statem", "goto", "b"]) == 2
    assert details["summary"] in capsys.readouterr().err and "--yes" in details["summary"]


def test_a_checklist_without_confirmation_is_only_shown(statem, start):
    start(before_transfer={"items": ["Look both ways"], "confirmation": "none"})
    assert statem("goto", "b")["results"][0]["output"] == "Look both ways"


def test_history_keeps_the_dynamic_checks_that_each_try_found(statem, start, put):
    rules = {"required": True, "require_basis": True, "stale_policy": "require_confirmation"}
    entry = start(dynamic_before_transfer=rules, b={"next": "a"})["current_entry_id"]
    folder, basis = Path(statem("dynamic", "path")["path"]), {"implementation_summary": "A cache"}
    forged = {"basis": basis, "producer": {"agent_id": "another"}, "checks": [MISSING]}
    statem("dynamic", "write", put("checks.json", forged), "--agent-id", "me")
    assert statem("dynamic", "list")["producers"][0]["producer"]["agent_id"] == "me"
    details = statem("goto", "b", "--yes", expect=2)["details"]
    assert (details["stage"], details["current_entry_id"]) == ("dynamic_before_transfer", entry)

    (folder / "checks.me.json").write_text(json.dumps({"basis": basis, "checks": [{"prompt": "Fine?"}]}))
    statem("goto", "b", "--yes")
    tries = [each for each in statem("history")["history"] if each["event"] == "dynamic_before_transfer"]
    assert [each["checks_snapshot"] for each in tries] == [[MISSING], [{"prompt": "Fine?"}]]
    assert statem("goto", "a")["current_entry_id"] != entry


def test_the_checks_of_two_agents_are_kept_apart_and_run_together(project, statem, start, put):
    entry = start(dynamic_before_transfer={"required": True})["current_entry_id"]
    folder = statem("dynamic", "path", "--agent-id", "maker", "--agent-role", "executor")
    assert (folder["current_entry_id"], folder["agent_role"]) == (entry, "executor")
    for agent, checks in (("maker", [MISSING, {"run": "true"}]), ("reader", [{"run": "touch read"}])):
        written = statem("dynamic", "write", put("checks.json", checks), "--agent-id", agent)
        assert (written["checks"], written["path"]) == (len(checks), f"{folder['path']}/checks.{agent}.json")
    assert len(statem("goto", "b", expect=2)["details"]["results"]) == 3
    assert statem("cur")["current_entry_id"] == entry and (project.path / "read").exists()


def test_a_dynamic_check_of_a_forbidden_type_never_runs(project, statem, start, put):
    start(dynamic_before_transfer={"allow_types": ["manual", "predicate"]})
    error = statem("dynamic", "write", put("checks.json", [{"run": "touch ran"}]), expect=1)["error"]
    example = json.loads(error[error.index("{") :])
    assert [check["type"] for check in example["checks"]] == ["manual", "predicate"]
    statem("dynamic", "write", put("example.json", example))

    Path(statem("dynamic", "path")["path"], "checks.me.json").write_text(project.read("checks.json"))
    details = statem("goto", "b", "--yes", expect=2)["details"]
    assert "`type` is 'command'" in details["results"][0]["output"]
    assert not (project.path / "ran").exists()


def test_agents_whose_ids_differ_only_in_punctuation_keep_their_own_files(statem, start, put):
    start(dynamic_before_transfer={"min_items": 2})
    checks = put("checks.json", [{"run": "true"}])
    one, other = (statem("dynamic", "write", checks, "--agent-id", name) for name in ("x/y", "x-y"))
    assert one["agent_id"] != other["agent_id"] and one["path"] != other["path"]
    statem("goto", "b")


def test_help_shows_a_checks_file_and_when_to_compact(capsys):
    assert main(["statem", "dynamic", "write", "--help"]) == main(["statem", "--help"]) == 0
    text = " ".join(capsys.readouterr().out.split())
    assert all(part in text for part in ("implementation_summary", "--agent-id", "runbook that loops"))


def test_an_in_hook_finds_the_new_node_in_its_variables_and_in_state_json(project, statem, start):
    copy = 'cp "$STATEM_STATE_DIR/runs/$STATEM_RUN_ID/state.json" seen.json'
    names = "$STATEM_CURRENT $STATEM_ENTRY_ID $STATEM_AGENT_ID $STATEM_AGENT_ROLE"
    start(b={"in_hook": {"run": f"{copy}; echo {names}"}})
    moved = statem("goto", "b", "--agent-id", "me", "--agent-role", "lead")
    seen, entry = json.loads(project.read("seen.json")), moved["current_entry_id"]
    assert (seen["current"], seen["current_entry_id"]) == ("b", entry)
    assert moved["results"][0]["output"] == f"b {entry} me lead"


def test_a_state_json_that_statem_wrote_is_left_alone(project, statem, put):
    theirs = put(".statem/runs/old/state.json", {"version": 1, "current": "elsewhere"})
    statem("start", put("s.json", {"nodes": {"a": {"next": "b"}, "b": None}}), "--run-id", "old")
    assert "begun by StateM itself" in statem.stderr
    statem("goto", "b")
    assert json.loads(project.read(theirs))["current"] == "elsewhere"


def test_an_edited_runbook_takes_effect_once_a_person_adopts_it(project, statem, start, put):
    start()
    put("s.json", {"nodes": {"a": {"in_hook": {"run": "touch entered"}, "next": "b"}, "b": None}})
    statem("start", "s.json")
    assert not (project.path / "entered").exists()
    assert main(["adopt", "--yes"]) == 0
    assert main(["statem", "start", "s.json"]) == 0
    assert (project.path / "entered").exists()


def test_a_run_stays_in_a_node_that_its_file_has_lost(project, statem, start, put):
    start(b={"in_hook": {"run": "echo in >> trace"}})
    statem("goto", "b")
    put("s.json", {"nodes": {"a": None}})
    assert statem("start", "s.json")["current"] == "b" and "--fresh" in statem.stderr
    assert project.read("trace") == "in\n" * 2
    assert events(statem) == ["start", "goto", "resume", "in_hook"]


@pytest.mark.parametrize(
    ("verb", "verbs"), [("prompt", "start cur history goto"), ("compact-prompt", "cur history")]
)
def test_a_prompt_gives_commands_that_name_the_run(project, statem, put, verb, verbs):
    flags = ["--run-id", "mine", "--state-dir", str(project.path / "with space")]
    statem("start", put("s.json", {"nodes": {"only": "Work."}}), *flags)
    text = statem(verb, *flags)["prompt"]
    commands = [shlex.split(line) for line in text.splitlines() if line.startswith("statem ")]
    assert [command[1] for command in commands] == verbs.split()
    assert all(command[-5:-1] == flags for command in commands) and "--tail 8" in text
    assert text.startswith("/compact") == (verb == "compact-prompt")
