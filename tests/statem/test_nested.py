import json

import pytest

from milepost.cli.main import main
from tests.statem.conftest import events

CHILD = {"name": "review", "nodes": {"look": {"next": ["done", "lost"]}, "done": None, "lost": None}}
CALL = {"type": "runbook", "runbook": "child.json", "return_states": ["done"], "role": "reviewer"}
CHOICE = {
    "type": "runbook",
    "selector": {"path": "route.json", "json_path": "kind"},
    "routes": {"risky": "child.json"},
    "return_states": ["done"],
}
TRACE = {"run": "echo $STATEM_CURRENT $STATEM_PURPOSE ${STATEM_SPEC##*/} >> trace"}


@pytest.fixture(autouse=True)
def child(put):
    put("child.json", CHILD)


def place(reply):
    return reply["spec_name"], reply["current"], reply["runbook_depth"]


def test_an_in_hook_goes_on_in_the_same_entry_once_its_child_returns(project, statem, start):
    started = start(in_hook=[CALL, TRACE])
    (frame,) = started["runbook_stack"]
    assert (place(started), frame["parent_node"], frame["role"]) == (("review", "look", 1), "a", "reviewer")
    assert statem("validate", "s.json", "--strict")["nodes"] == ["a", "b"]
    assert place(statem("start", "s.json")) == ("review", "look", 1)
    assert [node["name"] for node in statem("state")["nodes"]] == ["look", "done", "lost"]
    prompt = statem("prompt")
    assert (prompt["spec"], prompt["active_spec"]) == (frame["parent_spec"], str(project.path / "child.json"))
    assert "statem return" in prompt["prompt"]
    assert statem("return", expect=2)["details"]["allowed_return_states"] == ["done"]
    statem("goto", "b", expect=1)

    assert statem("goto", "done")["runbook_return"]["can_return"]
    assert project.json("status")["status"] == "running" and not (project.path / "trace").exists()
    returned = statem("return")
    assert (place(returned), returned["current_entry_id"]) == (("s", "a", 0), frame["parent_entry_id"])
    assert place(statem("start", "s.json")) == ("s", "a", 0)
    assert project.read("trace") == "a in_hook s.json\n" * 2
    assert [events(statem).count(event) for event in ("runbook_call", "runbook_return")] == [1, 1]
    assert "no nested runbook" in statem("return", expect=1)["error"]


def test_a_return_goes_on_with_the_move_and_spends_no_second_attempt(project, statem, start, put):
    put(
        "child.json",
        {"nodes": {"done": {"out_hook": TRACE, "before_transfer": {"run": "false"}, "next": "done"}}},
    )
    start({"max_attempts": 1}, before_transfer=[CALL, TRACE])
    assert place(statem("goto", "b")) == ("child", "done", 1)
    moved = statem("return")
    assert (moved["from"], moved["to"], moved["attempts_used"]) == ("a", "b", 1)
    assert [each["type"] for each in moved["results"]] == ["runbook", "command"]
    assert project.read("trace") == "done out_hook child.json\na before_transfer s.json\n"


def test_a_call_is_made_once_for_each_entry(project, statem, start):
    start(before_transfer=[CALL, {"path": "ready", "exists": True}], b={"next": "a"})
    statem("goto", "b")
    statem("goto", "done")
    assert statem("return", expect=2)["details"]["stage"] == "before_transfer"
    project.write("ready", "")
    assert statem("goto", "b")["current"] == "b"
    statem("goto", "a")
    assert statem("goto", "b")["runbook_depth"] == 1


@pytest.mark.parametrize(("verb", "ends_in"), [(["save"], "a"), (["goto", "b"], "b")])
def test_an_out_hook_can_call_and_so_can_the_childs(project, statem, start, put, verb, ends_in):
    put("inner.json", {"nodes": {"done": None}})
    put("child.json", {"nodes": {"done": {"out_hook": CALL | {"runbook": "inner.json"}}}})
    start(out_hook=[CALL, TRACE])
    assert place(statem(*verb)) == ("child", "done", 1)
    assert place(statem("return")) == ("inner", "done", 2)
    assert statem("return")["current"] == ends_in
    assert project.read("trace") == "a out_hook s.json\n"


def test_a_selector_routes_or_skips_and_the_entry_keeps_its_choice(project, statem, start, put):
    put("route.json", {"kind": "plain"})
    assert place(start(in_hook=[CHOICE, TRACE])) == ("s", "a", 0)
    put("route.json", {"kind": "risky"})
    assert place(statem("start", "s.json")) == ("s", "a", 0)
    assert project.read("trace").count("in_hook") == 2
    routed = statem("start", "s.json", "--fresh")
    assert (place(routed), routed["runbook_return"]["can_return"]) == (("review", "look", 1), False)
    assert routed["runbook_stack"][0]["selector_value"] == "risky"


def test_a_runbook_of_one_node_can_skip_its_call_and_be_resumed(project, statem, put):
    put("route.json", {"kind": "plain"})
    spec = put("s.json", {"nodes": {"a": {"in_hook": [CHOICE | {"default": "skip"}, TRACE]}}, "edges": []})
    assert place(statem("start", spec, "--run-id", "one")) == ("s", "a", 0)
    put("route.json", {"kind": "risky"})
    assert place(statem("start", spec, "--run-id", "one")) == ("s", "a", 0)
    assert project.read("trace").count("in_hook") == 2
    assert project.json("status")["status"] == "stopped"
    assert place(statem("start", spec, "--run-id", "two")) == ("review", "look", 1)
    statem("goto", "done")
    assert place(statem("return")) == ("s", "a", 0)
    assert project.json("status")["status"] == "done"


def test_edits_during_a_call_neither_block_it_nor_take_effect(project, statem, start, put):
    start(in_hook=CALL)
    put(
        "child.json", {"nodes": {"look": {"before_transfer": {"run": "false"}, "next": "done"}, "done": None}}
    )
    put("s.json", {"nodes": {"other": None}})
    assert place(statem("cur")) == ("review", "look", 1)
    statem("start", "s.json")
    assert "child.json has changed" in statem.stderr and "s.json has changed" in statem.stderr
    statem("goto", "done")
    assert place(statem("return")) == ("s", "a", 0)


def test_a_selector_that_cannot_be_read_blocks_the_move(project, statem, start):
    start(before_transfer=CHOICE)
    for text, cause in ((None, "is not a file"), ("{", "as JSON"), ("{}", "has no kind")):
        if text:
            project.write("route.json", text)
        assert cause in statem("goto", "b", expect=2)["details"]["results"][0]["output"]


@pytest.mark.parametrize("kind", ["risky", "plain"])
def test_a_last_node_is_done_only_after_its_child(project, statem, start, put, kind):
    put("route.json", {"kind": kind})
    start(b={"in_hook": CHOICE})
    statem("goto", "b")
    if kind == "risky":
        statem("goto", "done")
        assert project.json("status")["status"] == "running"
        statem("return")
    assert project.json("status")["status"] == "done"


def test_milepost_goto_and_graph_follow_a_call(project, start, capsys):
    start(before_transfer=CALL)
    assert main(["check", "b"]) == 1
    assert main(["goto", "b"]) == main(["goto", "done"]) == 0
    assert "milepost goto a (finishes review" in capsys.readouterr().out
    assert main(["graph"]) == main(["goto", "a"]) == main(["log"]) == 0
    text = capsys.readouterr().out
    assert all(
        part in text for part in ("call from before_transfer", '"return"', "Moved from a to b", "Called")
    )
    assert project.json("status")["status"] == "done"


def test_a_driven_run_goes_through_the_child(project, put):
    gate = {"to": "done", "condition": {"path": "looked", "exists": True}}
    put("child.json", {"nodes": {"look": {"prompt": "LOOK HERE", "next": gate}, "done": None}})
    nodes = {
        "a": {"in_hook": CALL, "next": "b"},
        "b": {"before_transfer": CALL, "next": "done"},
        "done": None,
    }
    project.script(executor=[{"sh": "touch looked r1"}])
    run = project.run(runbook=put("s.json", {"nodes": nodes}), solo=True, check=["test -f r1"], max_rounds=9)
    assert run.status().status == "done"
    assert sum("LOOK HERE" in prompt for prompt in project.prompts("executor")) == 2


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        ({"in_hook": [{"text": "Hello"}, CALL]}, "must be the first of its in_hook"),
        ({"next": {"to": "a", "condition": CALL}}, "can be called only from"),
        ({"in_hook": CALL | {"runbook": "absent.json"}}, "there is no file"),
        ({"in_hook": CHOICE | {"default": "absent.json"}}, "absent.json"),
        ({"in_hook": CALL | {"runbook": "s.json"}}, "a cycle of runbooks: s.json -> s.json"),
        ({"in_hook": CALL | {"return_states": []}}, "`return_states` must list"),
        ({"in_hook": CALL | {"return_states": ["over"]}}, "`over` is not in"),
        ({"in_hook": CALL | CHOICE}, "either `runbook`, or `selector`"),
        ({"in_hook": CHOICE | {"routes": None}}, "`routes` must map"),
    ],
)
def test_a_bad_call_is_refused_at_load(project, statem, put, node, cause):
    assert cause in statem("start", put("s.json", {"nodes": {"a": node}}), expect=1)["error"]
    assert not (project.path / ".statem").exists()


def test_convert_keeps_a_plain_call_and_points_from_a_team_to_an_audit(project, put, capsys):
    node = {"in_hook": CALL, "before_transfer": CHOICE, "multi_agent": {}, "next": "done"}
    assert main(["convert", put("s.json", {"nodes": {"a": node, "done": None}}), "--json"]) == 0
    converted = json.loads(capsys.readouterr().out)
    assert "runbook: child.json" in converted["yaml"] and "audit:" in converted["yaml"]
    warnings = " ".join(converted["warnings"])
    assert all(part in warnings for part in ("convert child.json too", "is dropped", "`audit` check"))
