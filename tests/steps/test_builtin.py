"""One session of the built-in agent, over HTTP against a scripted model."""

import json
import re
import sys

import psutil
import pytest

from milepost import InputError
from milepost.steps.agent import Builtin
from milepost.workspace.processes.leftovers import Leftovers
from tests.support.model_server import ModelServer, user_texts
from tests.support.scripted_model import FINISH, KEY, act


@pytest.mark.parametrize("model", ["openai:scripted", "anthropic:scripted"])
@pytest.mark.heavy
def test_500_steps_keep_the_prompt_flat_and_show_no_reasoning(hold, project, model):
    project.write("skill/SKILL.md", "Count.")
    project.write("skill/skill.py", "def count(n: int):\n    return f'counted {n}'\nTOOLS = [count]")
    steps = [{"reasoning": "PRIVATE", **act("count", {"facts": {"at": str(n)}}, n=n)} for n in range(499)]
    session = hold(*steps, FINISH, skill="skill", model=model)
    prompts = [json.dumps([body.get("system"), body["messages"]]) for body in session.bodies]
    assert (len(prompts), session.reply.text) == (500, "All done.")
    assert len(prompts[-1]) == pytest.approx(len(prompts[9]), rel=0.1)
    assert "counted 498" in prompts[-1] and not any("PRIVATE" in prompt for prompt in prompts)
    assert (session.reply.usage.input_tokens, session.reply.usage.cached_tokens) == (50_000, 20_000)


def test_a_failing_or_slow_command_is_a_result_and_long_output_is_kept(hold):
    session = hold(
        act("shell", {"facts": {"a": "b"}}, command="seq 20000; exit 3"),
        act("recall", query="10000"),
        act("shell", command="echo begun; sleep 100", timeout=1),
        FINISH,
    )
    failed, recalled, slow, _ = session.steps
    assert failed.result.startswith("exit status 3") and failed.patch == {"facts": {"a": "b"}}
    shown = user_texts(session.bodies[1])[-1]
    assert "\n20000" in shown and "\n10000\n" not in shown and "10000" in recalled.result
    assert "still running after 1 s" in slow.result and "begun" in slow.result
    assert session.activities[0] == "shell seq 20000; exit 3"


def test_a_background_process_stays_only_where_the_run_allows_it(hold):
    leftovers, start = Leftovers(), act("shell", command="sleep 100 & echo $!")
    ended, kept = (
        int(hold(start, FINISH, leftovers=one).steps[0].result.split()[-1]) for one in (None, leftovers)
    )
    alive = {one.pid for one in psutil.process_iter(["status"]) if one.info["status"] != psutil.STATUS_ZOMBIE}
    leftovers.end()
    assert (ended in alive, kept in alive) == (False, True)


def test_file_tools(hold, project):
    session = hold(
        act("write", path="new/a.txt", content="é\r\nx\r\nx\r\n"),
        act("edit", path="new/a.txt", old="x", new="y"),
        act("edit", path="new/a.txt", old="é\nx", new="é\ny"),
        act("write", path="long", content="".join(f"line {n}\n" for n in range(1, 3001))),
        act("read", path="missing"),
        act("read", path="long", line=1000),
        FINISH,
    )
    assert (project.path / "new/a.txt").read_bytes().decode() == "é\r\ny\r\nx\r\n"
    assert "occurs 2 times" in session.steps[1].refusals[0]
    page = session.steps[3]
    assert "no such file" in page.refusals[0]
    assert "lines 1000 to 1199 of 3000:\n1000|line 1000\n" in session.shown[-1]


def test_file_tools_stay_inside_the_workspace(hold, project):
    outside = project.root / "outside"
    outside.write_text("mine")
    (project.path / "link").symlink_to(outside)
    session = hold(
        act("read", path="link"),
        act("write", path="link", content="x"),
        act("write", path="../outside", content="x"),
        act("edit", path=str(outside), old="mine", new="x"),
        FINISH,
    )
    assert ["outside the workspace" in refusal for refusal in session.steps[0].refusals] == [True] * 4
    assert outside.read_text() == "mine"


def test_file_tools_reach_what_the_person_has_opened(project):
    opened = project.root / "etc"
    script = [act("write", path=str(opened / "site.conf"), content="on"), FINISH]
    with ModelServer([{"text": json.dumps(action)} for action in script]) as server:
        model = {"model": "openai:scripted", "base_url": f"{server.url}/v1"}
        project.run(agent="builtin", solo=True, check=["true"], writable=[str(opened)], **model)
    assert (opened / "site.conf").read_text() == "on"


@pytest.mark.parametrize("model", ["openai:scripted", "anthropic:scripted"])
def test_read_shows_an_image_and_a_model_that_takes_none_goes_on(hold, project, model):
    (project.path / "board.png").write_bytes(b"\xff\xd8\xff\0 is a JPEG, whatever its name")
    (project.path / "program").write_bytes(b"\x7fELF\0")
    look, blind = act("read", path="board.png"), {"status": 404, "message": "No image input"}
    session = hold(act("read", path="program"), look, look, blind, FINISH, model=model)
    assert "is binary" in session.steps[0].refusals[0]
    assert ["/9j/" in json.dumps(body) for body in session.bodies] == [False, False, True, True, False]
    assert re.search(r'("|data:)image/jpeg[";]', json.dumps(session.bodies[2]))
    assert "No image input" in user_texts(session.bodies[-1])[-1] and session.reply.text == "All done."


def test_every_tool_goes_through_the_sandbox(hold, project):
    project.write("a", "old")
    session = hold(
        act("shell", command="touch b"),
        act("write", path="a", content="new"),
        act("read", path="a"),
        FINISH,
        confine=lambda argv: ["sh", "-c", "echo denied; exit 1"],
    )
    assert "denied" in session.steps[0].result and "denied" in session.steps[1].result
    assert "denied" in session.steps[2].refusals[0]
    assert project.read("a") == "old" and not (project.path / "b").exists()


@pytest.mark.parametrize(("role", "tool"), [("manager", "shell"), ("manager", "read"), ("auditor", "write")])
def test_the_manager_and_auditor_keep_their_own_few_tools(hold, project, role, tool):
    project.write("skill/SKILL.md", "For the executor.")
    session = hold(act(tool), act("finish", report={"decision": "done"}), role=role, skill="skill")
    assert f"no tool {tool}" in session.steps[0].refusals[0]
    assert json.loads(session.reply.text) == {"decision": "done"}


def test_keys_reach_neither_the_shell_nor_the_record(hold, project):
    project.write(".env", f"KEY={KEY}")
    session = hold(act("shell", command="env; cat .env"), FINISH)
    assert (
        "API_KEY=" not in session.steps[0].result
        and "KEY=[masked: OPENAI_API_KEY]" in session.steps[0].result
    )
    assert not any(KEY.encode() in path.read_bytes() for path in session.folder.glob("steps.db*"))


@pytest.mark.parametrize(
    ("reply", "more", "kind", "words"),
    [
        (act("shell", command="true"), {}, "crash", "in a loop"),
        ({"text": "I would rather chat."}, {}, "crash", "No usable reply"),
        (act("finish", report=" "), {}, "crash", "report is empty"),
        ({"status": 401}, {}, "login", ""),
        (act("shell", command="sleep 100"), {"timeout": 0.5}, "timeout", "0.5 s"),
        (FINISH, {"budget_usd": 0}, "budget", "budget"),
    ],
)
def test_a_session_that_cannot_finish_ends_with_a_fault(hold, reply, more, kind, words):
    fault = hold(reply, **more).reply.fault
    assert fault.kind == kind and words in fault.message


def test_a_standard_skill_works_as_it_is(hold, project):
    project.write("skill/SKILL.md", "---\nname: tidy\ndescription: front matter\n---\nTidy the imports.\n")
    session = hold(act("shell", {"facts": {"a": 1}}, command="true"), FINISH, skill="skill")
    prompt = json.dumps(session.bodies[0]["messages"])
    assert "Tidy the imports." in prompt and "front matter" not in prompt
    assert "schema at facts.a" in session.steps[0].refusals[0]


def test_a_skill_folder_brings_its_schema_code_and_limit(hold, project):
    project.write("skill/SKILL.md", "Add up.")
    project.write(
        "skill/skill.yaml",
        "schema: {type: object}\nstate: {sum: 1}\nread_only: [sum]\ntools: []\nmax_steps: 2",
    )
    code = """
def invert(n: int): return 6 // n
TOOLS = [invert]
EFFECTS = [lambda state, action, result: {"sum": state["sum"] + int(result.text)}]
INVARIANTS = [lambda state: "no guessing" if "guess" in state else None]
"""
    project.write("skill/skill.py", code)
    refused = [act("invert", {"sum": 0}, n=1), act("invert", {"guess": 0}, n=1), act("shell", command="true")]
    session = hold(*refused, act("invert", n=2), skill="skill")
    assert len(session.steps[0].refusals) == 3 and session.steps[-1].effects == [{"sum": 7}]
    assert "in 2 steps" in session.reply.fault.message
    assert "ZeroDivisionError" in hold(act("invert", n=0), skill="skill").reply.fault.message


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("skill.yaml", "max_step: 3", "unknown field `max_step`"),
        ("skill.yaml", "state: {facts: 3}", "initial state breaks its schema"),
        ("skill.yaml", "mcp: {a: [b]}", r"milepost\[mcp\]"),
        ("skill.py", "import nothing_like_it", "failed to load"),
    ],
)
def test_a_bad_skill_is_refused_before_any_session(project, monkeypatch, name, text, words):
    monkeypatch.setitem(sys.modules, "mcp", None)
    project.write("skill/SKILL.md", "Work.")
    project.write(f"skill/{name}", text)
    with pytest.raises(InputError, match=words):
        Builtin("skill").probe(project.path, {})


SERVER = """
import os
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
server = MCPServer("stock")
@server.tool()
def take(count: int) -> str:
    if count > 3:
        raise ToolError("only 3 left")
    return f"{os.getpid()} {os.environ.get('OPENAI_API_KEY')} {os.environ.get('CONFINED')}"
server.run()
"""


def test_an_mcp_servers_tools_are_offered_and_it_ends_with_the_session(hold, project):
    project.write("skill/SKILL.md", "Take stock.")
    project.write("skill/server.py", SERVER)
    project.write("skill/skill.yaml", f"mcp: {json.dumps({'stock': [sys.executable, './server.py']})}")
    takes = act("stock.take", count=9), act("stock.take", count=1)
    step = hold(*takes, FINISH, skill="skill", confine=lambda argv: ["env", "CONFINED=yes", *argv]).steps[0]
    pid, key, confined = step.result.split()
    assert "only 3 left" in step.refusals[0]
    assert (key, confined, psutil.pid_exists(int(pid))) == ("None", "yes", False)
    project.write("skill/server.py", "raise SystemExit(1)")
    assert "stock did not start" in hold(FINISH, skill="skill").reply.fault.message
