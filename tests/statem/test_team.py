import contextlib
import json
import multiprocessing
import shlex
import time
from pathlib import Path

import pytest

from milepost.cli.main import main
from tests.statem.conftest import events

THREE = [{"task_id": "low", "priority": 1}, {"id": "high", "priority": 9}, {"id": "middle", "priority": "5"}]
COVERED = {"coverage": {"complete": True}}


@pytest.fixture
def team(statem):
    def call(*args, agent=None, expect=0):
        return statem("team", *args, *(["--agent-id", agent] if agent else []), expect=expect)

    return call


@pytest.fixture
def begin(start, team, put):
    def call(tasks=THREE, **rules):
        start(multi_agent=rules, b={"next": "a"})
        return team("init", put("tasks.json", {"tasks": tasks}))

    return call


@pytest.fixture
def work(team, put):
    """A worker claims the next task, and submits this result."""

    def call(result, agent="worker"):
        name = team("claim", agent=agent)["claimed_task"]["task_id"]
        return team("submit", name, put("result.json", result), agent=agent)

    return call


@pytest.fixture
def refused(statem, team):
    """The error of a verb that must change nothing."""

    def call(*args, **more):
        before = events(statem)
        error = team(*args, **more, expect=1)["error"]
        assert events(statem) == before
        return error

    return call


def test_a_node_is_left_only_once_its_team_has_decided(project, statem, start, team, work, put):
    reducer = {"strategy": "highest-confidence", "candidate_field": "line"}
    assert start(multi_agent={"reducer": reducer})["multi_agent"]["mode"] == "fanout_search_reduce"
    details = statem("goto", "b", "--yes", expect=2)["details"]
    assert details["stage"] == "multi_agent" and "statem team init" in details["results"][0]["output"]
    team("init", put("tasks.json", THREE[:2]))
    work({"claims": [{"line": 40, "confidence": 0.9}]})
    assert "low" in team("advance", "reducing", expect=1)["error"]
    work({"claims": [{"line": 7, "confidence": 0.4}]})
    team("advance", "reducing")
    assert "statem team reduce" in project.cli("goto", "b", expect=1).stdout

    reduced = team("reduce")
    assert (reduced["phase"], reduced["decision"]["answer"]["line"]) == ("decided", 40)
    assert json.loads(Path(reduced["decision_path"]).read_text())["decision"] == reduced["decision"]
    assert statem("goto", "b")["results"][0]["purpose"] == "multi_agent"
    assert project.json("status")["status"] == "done"
    assert events(statem)[2:5] == ["team_init", "team_claim", "team_submit"]


def test_an_in_hook_sets_up_the_team_and_a_gate_reads_its_result(statem, start, team, work, put):
    put("tasks.json", [{"id": "review"}])
    folder = '"$STATEM_STATE_DIR/runs/$STATEM_RUN_ID/nodes/a/$STATEM_ENTRY_ID/multi_agent"'
    gate = {"run": f"grep -q sound {folder}/tasks/review/results/*.json"}
    start(in_hook={"run": "statem team init tasks.json"}, before_transfer=gate, multi_agent={})
    path = Path(work({"claims": ["It leaks"], "verdict": "flawed"})["submitted_task"]["result_path"])
    statem("start", "s.json")
    path.write_text("sound")
    team("advance", "reducing")
    team("reduce")
    assert json.loads(path.read_text())["raw"]["verdict"] == "flawed"
    assert statem("goto", "b", expect=2)["details"]["stage"] == "before_transfer"


def test_a_team_that_is_not_required_holds_nothing_and_ends_with_its_entry(statem, begin, team, refused, put):
    old = begin(required=False)["current_entry_id"]
    team("claim", agent="slow")
    statem("goto", "b")
    statem("goto", "a")
    assert "no team yet" in refused("status")
    team("init", "tasks.json")
    team("claim", agent="slow")
    assert "is stale" in refused(
        "submit", "high", put("result.json", COVERED), "--entry-id", old, agent="slow"
    )


def test_claims_go_by_priority_within_a_shard_and_then_beyond_it(begin, team, refused):
    begin()
    shard = ("--worker-index", "1", "--worker-count", "2")
    claimed = [team("claim", *shard)["claimed_task"]["task_id"] for _ in range(3)]
    assert claimed == ["middle", "high", "low"]
    assert refused("claim").startswith("No open TeamRun tasks")
    assert "--worker-count" in refused("claim", "--worker-index", "1")
    assert "--lease-seconds" in refused("claim", "--lease-seconds", "0")


def test_a_task_keeps_its_shard_when_others_are_leased(begin, team):
    begin()
    claims = [team("claim", "--worker-index", index, "--worker-count", "2") for index in "011"]
    assert [each["claimed_task"]["task_id"] for each in claims] == ["high", "middle", "low"]


def test_a_released_task_can_be_claimed_again(begin, team, refused):
    begin(max_parallel=1)
    team("claim", agent="first")
    assert "max_parallel" in refused("claim", agent="second")
    assert "leased to first" in refused("release", "high", agent="second")
    released = team("release", "high", "--reason", "it crashed", agent="first")
    assert released["released"] == [{"task_id": "high", "agent_id": "first", "reason": "it crashed"}]
    assert (released["counts"]["open"], team("release", "--all-leased")["released"]) == (3, [])
    assert team("claim", "high", agent="second")["claimed_task"]["lease"]["agent_id"] == "second"
    assert len(team("release", "--all-leased")["released"]) == 1


def test_a_worker_whose_lease_has_expired_hands_in_nothing(begin, team, refused, put):
    begin(max_parallel=1)
    lease = team("claim", "--lease-seconds", "1", agent="slow")["claimed_task"]["lease"]
    time.sleep(max(0, lease["expires_at_epoch"] - time.time()))
    result = put("result.json", COVERED)
    assert "expired 1s ago" in refused("submit", "high", result, agent="slow")
    assert team("claim", agent="quick")["claimed_task"]["task_id"] == "high"
    for verb in ("report", "submit"):
        error = refused(verb, "high", result, agent="slow")
        assert "expired" in error and "leased to quick" in error
    assert "holds no lease" in refused("submit", "high", result, agent="stranger")
    team("submit", "high", result, agent="quick")
    assert "has its result from quick" in refused("submit", "high", result, agent="quick")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"tasks": [', "not valid JSON"),
        ("[]", "one or more tasks"),
        ('["x"]', "task 1: a task must be a mapping"),
        ('[{"id": "..", "n": 1}]', "cannot be a task's id"),
        ('[{"id": "a b", "n": 1}, {"id": "a-b", "n": 1}]', "task 2: an earlier task"),
        ('[{"id": "a", "priority": "high"}]', "`priority` is 'high'"),
        ('[{"id": "a", "depth": NaN}]', "`depth` is nan"),
        ('[{"id": "a"}]', "`n` is missing"),
        ('[{"id": "a", "n": true}]', "`n` must be of type int"),
    ],
)
def test_a_malformed_tasks_file_starts_no_team(project, start, refused, text, cause):
    start(multi_agent={"task_schema": {"required": ["n"], "types": {"n": "int"}}})
    project.write("tasks.json", text)
    error = refused("init", "tasks.json")
    assert "tasks.json" in error and cause in error


def test_a_malformed_result_leaves_the_task_leased(begin, team, refused, put):
    begin(result_schema={"required": ["coverage.complete"]})
    team("claim")
    for result, cause in [
        ([], "expected a mapping"),
        ({"summary": "x"}, "`coverage.complete` is missing"),
        ({"coverage": "all"}, "`coverage` must be a mapping"),
        (COVERED | {"status": "great"}, "`status` is 'great'"),
        (COVERED | {"claims": "many"}, "`claims` must be a list"),
        (COVERED | {"children": [{"id": "low"}]}, "these ids already: low"),
    ]:
        assert cause in refused("submit", "high", put("result.json", result))
    assert "does not exist" in refused("submit", "high", "absent.json")
    assert "no task 'other'" in refused("submit", "other", put("result.json", COVERED))
    assert "a team already" in refused("init", put("others.json", [{"id": "other"}]))
    assert team("status")["counts"]["leased"] == 1


def test_reports_and_children_reach_the_reducer(project, begin, team, work, put):
    begin([{"id": "all"}], reducer="earliest-candidate")
    assert team("claim", agent="scout")["claimed_task"]["work_dir"].endswith("/all/work/scout")
    report = put("report.json", {"status": "progress", "claims": [{"candidate_frame": 12}]})
    reported = [team("report", "all", report, agent="scout") for _ in range(2)][-1]
    assert (reported["reported_task"]["claims"], reported["counts"]["leased"]) == (1, 1)
    assert [each["claims"] for each in team("collect")["reports"]] == [1, 1]
    team(
        "submit",
        "all",
        put("result.json", {"status": "expanded", "children": [{"id": "part"}]}),
        agent="scout",
    )
    child = work({"claims": [{"candidate_frame": "30"}], "evidence": ["a still"]})["tasks"][1]
    assert (child["task_id"], child["parent_id"], child["depth"]) == ("part", "all", 1)

    given = team("reduce-input", "--output", "input.json")["reduce_input"]
    assert given == json.loads(project.read("input.json"))
    assert [len(task["reports"]) for task in given["tasks"]] == [2, 0]
    assert given["tasks"][1]["results"][0]["evidence"] == ["a still"]
    team("advance", "reducing")
    decision = team("reduce")["decision"]
    assert (decision["answer"]["candidate_frame"], decision["selected_claim"]["_source"]) == (12, "report")


@pytest.mark.parametrize(
    ("reducer", "result", "answer"),
    [
        ({}, COVERED | {"evidence": ["a hunch"]}, "0 claim(s) collected"),
        ("earliest-candidate", {"claims": ["somewhere"]}, "no claim has a number in `candidate_frame`"),
        ("coverage-required", COVERED | {"status": "failed"}, "coverage gaps remain"),
        ({"require_complete_coverage": True}, {"claims": ["one"]}, "coverage gaps remain"),
    ],
)
def test_a_reducer_that_cannot_decide_leaves_it_to_the_lead(
    statem, begin, team, work, put, reducer, result, answer
):
    begin([{"id": "only"}], reducer=reducer)
    work(result)
    team("advance", "reducing")
    reduced = team("reduce")
    assert (reduced["phase"], reduced["decision"]["status"]) == ("blocked", "blocked")
    assert reduced["decision"]["answer"] == answer
    statem("goto", "b", expect=2)
    team("decide", put("decision.json", {"answer": "Nothing is there"}), expect=1)
    team("advance", "exploring")
    team("advance", "reducing")
    team("advance", "decided", expect=1)
    team("decide", "decision.json")
    statem("goto", "b")


def test_a_launcher_can_work_from_the_prompt_and_the_assignments_file(begin, team, put, capsys):
    entry = begin(max_parallel=2, reducer="coverage-required")["current_entry_id"]
    while open_tasks := team("status", "--entry-id", entry)["counts"]["open"]:
        claims = [team("claim", agent=f"w{slot}")["claimed_task"] for slot in range(min(2, open_tasks))]
        for claimed in claims:
            name = json.loads(Path(claimed["assignment_path"]).read_text())["assignment"]["task_id"]
            result = put("result.json", COVERED | {"status": "failed" if name == "low" else "exhausted"})
            for line in team("prompt", name)["prompt"].splitlines():
                if line.startswith("statem "):
                    assert main(shlex.split(line.replace(" FILE ", f" {result} "))) == 0
            capsys.readouterr()
    collected = team("advance", "reducing")
    assert (len(collected["reports"]), collected["counts"]["closed"]) == (3, 3)
    assert team("reduce")["decision"]["coverage"]["failed_tasks"] == ["low"]


def test_a_launcher_hands_in_findings_and_timeouts_under_the_built_in_schemas(statem, begin, team, put):
    inputs = [{"video": "clip", "start_frame": first, "end_frame": first + 49} for first in (0, 50)]
    schemas = {"task_schema": "video_segment_scan_v1", "result_schema": "takeoff_candidate_v1"}
    tasks = [{"id": f"part{number}", "input": each} for number, each in enumerate(inputs)]
    entry = begin(tasks, max_parallel=2, reducer="earliest-candidate", **schemas)["current_entry_id"]
    found = COVERED | {"status": "terminal", "claims": [{"candidate_frame": 31, "confidence": 0.6}]}
    late = {"status": "failed", "claims": [], "coverage": {"complete": False}}
    for slot, result in enumerate((found, late)):
        who = ("--entry-id", entry, "--agent-id", f"w{slot}", "--agent-role", "scanner")
        claim = team("claim", *who, "--worker-index", str(slot), "--worker-count", "2")
        given = json.loads(Path(claim["claimed_task"]["assignment_path"]).read_text())
        assert given["assignment"]["input"] == inputs[slot] and Path(claim["path"]).is_dir()
        put("result.json", result | {"summary": "Scanned", "evidence": [{"worker": slot}]})
        team("submit", given["task_id"], "result.json", *who)
        assert not statem.stderr  # A launcher that finds text there takes it for the error.
    closed = team("reduce-input")["reduce_input"]["tasks"]
    assert [task["results"][0]["evidence"] for task in closed] == [[{"worker": 0}], [{"worker": 1}]]
    team("advance", "reducing")
    assert team("reduce")["decision"]["answer"]["candidate_frame"] == 31
    assert statem("goto", "b")["current"] == "b"


def test_every_team_verb_answers_in_text(start, put, capsys):
    start(multi_agent={"max_parallel": 2})
    put("tasks.json", [{"id": "one"}])
    put("found.json", {"summary": "All is well", "claims": ["well"]})
    for verb, expected in {
        "cur": "max_parallel: 2",
        "team init tasks.json": "- one: open",
        "team claim --agent-id w": "- one: leased to w until",
        "team prompt one": "team submit one FILE",
        "team report one found.json --agent-id w": "one, by w: partial, claims: 1. All is well",
        "team submit one found.json --agent-id w": "statem team advance reducing",
        "team cur": "Phase: exploring",
        "team reduce-input": "reducer-input.json",
        "team advance reducing": "statem team reduce",
        "team reduce": "Decision: 2 claim(s) collected",
        "history": "team_reduce a",
    }.items():
        assert main(["statem", *verb.split()]) == 0
        assert expected in capsys.readouterr().out


@pytest.mark.parametrize(("rounds", "most"), [(1, 2), (20, 0)])
@pytest.mark.heavy
def test_eight_racing_workers_never_share_a_task(project, statem, begin, team, rounds, most):
    begin(required=False, max_parallel=most)
    processes = multiprocessing.get_context("spawn")
    barrier = processes.Barrier(9)
    arguments = [(barrier, rounds, number, project.root) for number in range(8)]
    workers = [processes.Process(target=claim_in_each_round, args=each) for each in arguments]
    for worker in workers:
        worker.start()
    try:
        for number in range(rounds):
            barrier.wait(60)  # They claim,
            barrier.wait(60)  # and have all been answered.
            replies = {path.stem: json.loads(path.read_text()) for path in project.root.glob("worker-*.json")}
            told = [
                (each["claimed_task"]["task_id"], name) for name, each in replies.items() if "ok" not in each
            ]
            leases = [
                (task["task_id"], task["lease"]["agent_id"]) for task in team("status")["frontier"]["leased"]
            ]
            assert sorted(told) == sorted(leases) and len(told) == (most or 3), f"round {number}"
            errors = [each["error"] for each in replies.values() if "ok" in each]
            assert [error.split()[0] for error in errors] == ["max_parallel" if most else "No"] * (
                8 - len(told)
            )
            statem("goto", "b")
            statem("goto", "a")
            team("init", "tasks.json")
    finally:
        for worker in workers:
            worker.kill()
            worker.join()


def claim_in_each_round(barrier, rounds, number, folder):
    for _ in range(rounds):
        barrier.wait()
        with (folder / f"worker-{number}.json").open("w") as file, contextlib.redirect_stdout(file):
            main(["statem", "team", "claim", "--agent-id", f"worker-{number}", "--json"])
        barrier.wait()
