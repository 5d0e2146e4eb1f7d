import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from milepost.cli.main import main
from milepost.runbooks.statem.environment import write_launcher
from tests.statem.conftest import events

RUNBOOK = """\
name: release
nodes:
  draft:
    prompt: Write the notes.
    in_hook:
      run: echo $STATEM_PURPOSE $STATEM_CURRENT $STATEM_RUN_ID >> trace
    before_transfer:
      - path: notes.md
        non_empty: true
      - run: echo lint; exit 3
        on_failure: continue
    out_hook:
      run: echo $STATEM_PURPOSE $STATEM_CURRENT >> trace
  shipped:
    prompt: Tell the user.
    in_hook:
      run: echo $STATEM_PURPOSE $STATEM_CURRENT >> trace
edges:
  - from: draft
    to: shipped
    condition: The notes were read aloud.
    hook:
      run: echo $STATEM_PURPOSE $STATEM_CURRENT >> trace
"""


@pytest.fixture(autouse=True)
def release(project):
    project.write("flow/release.yaml", RUNBOOK)


def test_a_run_from_start_to_finish(project, statem):
    started = statem("start", "flow/release.yaml", "--run-id", "my run")
    assert (started["run_id"], started["current"], started["spec_name"]) == ("my-run", "draft", "release")
    assert started["next"][0]["condition"][0]["text"] == "The notes were read aloud."

    details = statem("goto", "shipped", expect=2)["details"]
    assert details["stage"] == "before_transfer"
    assert [(each["type"], each["purpose"], each["continued"]) for each in details["results"]] == [
        ("predicate", "before_transfer", False),
        ("command", "before_transfer", True),
        ("manual", "condition", False),
    ]
    assert (details["results"][1]["exit_code"], details["results"][1]["output"]) == (3, "lint")

    project.write("flow/notes.md", "Notes")
    assert statem("goto", "shipped", expect=2)["details"]["stage"] == "condition"
    moved = statem("transfer", "shipped", "--yes")
    assert (moved["from"], moved["current"], moved["prompt"]) == ("draft", "shipped", "Tell the user.")
    assert moved["current_entry_id"] != started["current_entry_id"]
    assert project.read("flow/trace") == "in_hook draft my-run\nout_hook draft\nhook draft\nin_hook shipped\n"

    assert events(statem) == ["start", "in_hook", "goto_blocked", "goto_blocked", "goto"]
    (last,) = statem("history", "--tail", "1")["history"]
    assert [len(last[slot]) for slot in ("before_transfer", "condition", "edge_hook", "in_hook")] == [
        2,
        1,
        1,
        1,
    ]
    assert project.json("status")["status"] == "done"


def test_every_verb_answers_in_text(project, statem, capsys):
    project.write("flow/notes.md", "Notes")
    for verb, expected in {
        "validate flow/release.yaml": "Nodes: draft, shipped",
        "start flow/release.yaml": "Write the notes.",
        "cur": "- predicate: notes.md, non_empty=True",
        "state": "- draft -> shipped",
        "ls shipped": "In hook:",
        "next": "- shipped | manual: The notes",
        "save": "Saved run",
        "history": "save draft",
        "prompt --command sm": "sm history --tail 8 --run-id",
        "compact-prompt": "/compact",
        "dynamic show": "dynamic_before_transfer",
        "hooks active": "(none)",
        "hooks run stop": "Decision: allow",
        "goto shipped --yes": "Moved: draft -> shipped",
    }.items():
        assert main(["statem", *verb.split()]) == 0
        assert expected in capsys.readouterr().out


def test_errors_exit_as_statem_does(project, statem):
    assert "No active run" in statem("cur", expect=1)["error"]
    assert "does not exist" in statem("start", "missing.yaml", expect=1)["error"]
    statem("start", "flow/release.yaml")
    assert "multi_agent" in statem("team", "status", expect=1)["error"]
    assert "shipped" in statem("goto", "nowhere", expect=1)["error"]
    statem("cur", "--state-dir", "elsewhere", expect=1)
    assert (main(["statem"]), main(["statem", "goto"])) == (1, 2)


def test_only_strict_validation_refuses_an_unknown_key(project, statem):
    project.write("s.yaml", RUNBOOK.replace("before_transfer", "before_transfr"))
    assert "before_transfr" in statem("validate", "s.yaml")["warnings"][0]
    assert "Did you mean `before_transfer`" in statem("validate", "s.yaml", "--strict", expect=1)["error"]


def test_start_resumes_on_the_pinned_runbook_and_fresh_erases_nothing(project, statem):
    first = statem("start", "flow/release.yaml", "--run-id", "x")
    project.write("flow/release.yaml", "nodes:\n  draft:\n    next: shipped\n  shipped:\n")
    assert statem("start", "flow/release.yaml")["current_entry_id"] == first["current_entry_id"]
    assert "milepost adopt" in statem.stderr
    statem("goto", "shipped", "--yes", expect=2)
    assert events(statem) == ["start", "in_hook", "resume", "in_hook", "goto_blocked"]
    old = Path(project.read(".statem/runs/x/milepost_run").strip()).name

    statem("start", "flow/release.yaml", "--run-id", "x", "--fresh")
    statem("goto", "shipped")
    assert events(statem) == ["start", "goto"]
    assert '"refused"' in project.cli("log", "--json", "--run", old).stdout


def test_a_failed_in_hook_exits_2_and_the_move_stands(statem, start):
    start(b={"in_hook": {"run": "false"}})
    assert statem("goto", "b", expect=2)["details"]["stage"] == "in_hook"
    assert statem("cur")["current"] == "b"


def test_a_failed_out_hook_blocks_both_save_and_goto(statem, start):
    start(out_hook={"run": "false"})
    statem("save", expect=2)
    statem("save", "--skip-hooks")
    details = statem("goto", "b", expect=2)["details"]
    assert (details["stage"], details["current"]) == ("out_hook", "a")
    assert events(statem) == ["start", "save_blocked", "save", "goto_blocked"]


def test_max_attempts_closes_an_edge(project, statem, start):
    start({"max_attempts": 2, "condition": {"path": "ok", "exists": True}})
    assert [statem("goto", "b", expect=2)["details"]["attempts_remaining"] for _ in range(2)] == [1, 0]
    project.write("ok", "")
    assert statem("goto", "b", expect=2)["details"]["stage"] == "max_attempts"


def test_a_predicate_with_only_a_path_passes(statem, start):
    start(before_transfer={"path": "missing"})
    assert "passes even if missing is missing" in statem.stderr
    assert statem("goto", "b")["results"][0]["type"] == "predicate"


def test_a_review_reads_its_prompt_and_is_judged_by_its_output(project, statem, start):
    start(before_transfer={"type": "llm_review", "prompt": "Safe?", "run": "cat - say", "reject_regex": "NO"})
    project.write("say", "NO")
    assert "Safe?" in statem("goto", "b", "--yes", expect=2)["details"]["results"][0]["output"]
    project.write("say", "fine")
    statem("goto", "b")


def test_a_review_passes_only_with_the_word_that_it_must_say(project, statem, start):
    start({"condition": {"type": "llm_review", "run": "cat say", "accept_contains": "SHIP"}})
    project.write("say", "Hold on")
    assert statem("goto", "b", expect=2)["details"]["stage"] == "condition"
    project.write("say", "SHIP it")
    assert [(each["type"], each["passed"]) for each in statem("goto", "b")["results"]] == [
        ("llm_review", True)
    ]


def test_dynamic_checks_gate_both_kinds_of_goto(project, statem, start):
    start(dynamic_before_transfer={"required": True, "require_reason": True})
    assert statem("goto", "b", "--yes", expect=2)["details"]["stage"] == "dynamic_before_transfer"
    project.write("checks.yaml", "- run: test -f proof\n")
    assert "needs a `reason`" in statem("dynamic", "write", "checks.yaml", expect=1)["error"]
    project.write("checks.yaml", "- run: test -f proof\n  reason: It shows the fix.\n")
    written = statem("dynamic", "write", "checks.yaml", "--agent-id", "one")
    assert statem("dynamic", "list")["producers"][0]["producer"]["agent_id"] == "one"
    blocked = statem("goto", "b", expect=2)["details"]["dynamic_before_transfer"]
    assert (blocked["checks_snapshot"][0]["run"], blocked["results"][0]["exit_code"]) == ("test -f proof", 1)

    project.write("proof", "")
    Path(written["path"]).unlink()
    details = statem("goto", "b", "--yes", expect=2)["details"]
    assert details["stage"] == "dynamic_before_transfer"
    assert "checks.one.json was registered" in details["results"][0]["output"]
    statem("dynamic", "write", "checks.yaml", "--agent-id", "one")
    assert main(["goto", "b"]) == 0


def test_a_hook_can_call_statem_under_plain_milepost(project, statem):
    nodes = {
        "a": {"out_hook": {"run": "cd /; statem cur --json > $MILEPOST_HOME/cur"}, "next": "b"},
        "b": None,
    }
    project.write("s.json", json.dumps({"nodes": nodes}))
    assert (main(["start", "s.json"]), main(["goto", "b"])) == (0, 0)
    assert json.loads((project.home / "cur").read_text())["current"] == "a"


def test_state_hooks_hold_the_session_that_resumed_the_run(project, statem, start, monkeypatch):
    start(state_hooks={"prompt": "Not proven yet.", "hosts": "claude"})
    assert statem("hooks", "run", "stop", "--host", "codex")["decision"] == "allow"
    assert "Not proven yet." in statem("hooks", "run", "stop", "--host", "claude")["reason"]
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "after-clear")
    statem("start", "s.json")
    event = {"hook_event_name": "Stop", "session_id": "after-clear", "cwd": str(project.path)}
    reply = json.loads(project.cli("hook", input=json.dumps(event)).stdout)
    assert reply["decision"] == "block"
    assert "Not proven yet." in reply["reason"]


def test_a_terminal_confirms_each_entry_of_a_checklist(project, start):
    start({"condition": {"items": ["one", "two"]}})
    for answers, status in ((b"y\nn\n", 2), (b"y\nYes\n", 0)):
        ours, theirs = os.openpty()
        os.write(ours, answers)
        project.cli("statem", "goto", "b", stdin=theirs, expect=status)
        os.close(ours)
        os.close(theirs)


def test_the_launcher_works_with_spaces_in_the_interpreters_path(project, statem, monkeypatch):
    (project.path / "env").symlink_to(sys.prefix)
    monkeypatch.setattr(sys, "executable", str(project.path / "env/bin" / Path(sys.executable).name))
    write_launcher(project.path / "bin/statem")
    output = subprocess.check_output(
        [project.path / "bin/statem", "validate", "flow/release.yaml"], text=True
    )
    assert "Valid spec: release" in output
