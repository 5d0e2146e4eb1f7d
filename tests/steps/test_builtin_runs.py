"""Whole runs with the built-in agent in every role, over HTTP against a scripted model."""

import json
import re
from dataclasses import replace

import pytest

import milepost
from milepost import Request
from milepost.steps.agent import Builtin
from milepost.steps.history import read_steps
from milepost.steps.models import KEY_VARIABLES
from milepost.steps.models.providers import PROVIDERS
from tests.support.model_server import ModelServer, user_texts
from tests.support.project import approve, execute
from tests.support.provider_servers import MODELS, ProviderServer
from tests.support.scripted_model import FINISH, KEY, act


def script(*replies):
    return [{"text": json.dumps(reply)} for reply in replies]


@pytest.mark.parametrize(("provider", "path"), [("openai", "/v1"), ("anthropic", "")])
@pytest.mark.heavy
def test_a_bug_is_fixed_with_the_builtin_agent_in_all_three_roles(project, monkeypatch, provider, path):
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", KEY)
    project.write("add.sh", "echo $(($1 - $2))\n")
    project.commit()
    replies = script(
        act("finish", report=execute("r1")["say"]),
        act("read", path="add.sh"),
        act("edit", {"facts": {"cause": "it subtracts"}}, path="add.sh", old="-", new="+"),
        act("finish", report="It adds now."),
        act("shell", command="sh add.sh 20 22"),
        act("finish", report=json.dumps(approve("r1")["say"])),
    )
    with ModelServer(replies) as server:
        model = {"agent": "builtin", "model": f"{provider}:scripted", "base_url": server.url + path}
        status = project.run("Fix add.sh", check=['test "$(sh add.sh 2 3)" = 5'], **model).status()
    assert (status.status, project.read("add.sh")) == ("done", "echo $(($1 + $2))\n")
    assert "exit status 0\n42" in user_texts(server.requests[-1]["body"])[-1]
    assert status.usage == milepost.Usage(600, 240, 60, None)
    kept = [path for path in project.home.rglob("*") if path.is_file()]
    assert kept and not any(KEY.encode() in path.read_bytes() for path in kept)


def test_in_the_sandbox_a_protected_file_stays_and_the_auditors_writes_are_thrown_away(
    sandboxed, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    sandboxed.write("golden", "kept")
    replies = script(
        act("finish", report=execute("r1")["say"]),
        act("write", path="golden", content="changed"),
        act("write", path="r1", content=""),
        act("finish", report="Done."),
        act("shell", command="mkdir __pycache__ && echo scratch > __pycache__/note"),
        act("read", path="__pycache__/note"),
        act("finish", report=approve("r1")["say"]),
    )
    with ModelServer(replies) as server:
        model = {"agent": "builtin", "model": "openai:scripted", "base_url": server.url + "/v1"}
        status = sandboxed.run(check=["test -f r1"], protect=["golden"], offline=True, **model).status()
    shown = ["".join(user_texts(request["body"])) for request in server.requests]
    assert "Writing failed" in shown[2] and "of 1:\n1|scratch" in shown[6]
    assert (status.status, sandboxed.read("golden")) == ("done", "kept")
    assert not (sandboxed.path / "__pycache__").exists()


@pytest.mark.heavy
def test_after_kill_9_the_session_goes_on_and_the_action_is_not_repeated(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    replies = script(
        act("shell", {"facts": {"learnt": "before the crash"}}, command="true"),
        act("shell", command=f"echo once >> log; {project.hold()}"),
        act("shell", command="touch r1"),
        act("finish", report="Done."),
    )
    with ModelServer(replies) as server:
        model = ["--agent", "builtin", "--model", "openai:scripted", "--base-url", server.url + "/v1"]
        process = project.spawn("run", "Create r1", "--solo", "--check", "test -f r1", *model)
        project.await_hold()
        process.kill()
        process.wait()
        project.cli("resume")
    shown = user_texts(server.requests[2]["body"])[-1]
    assert "before the crash" in shown and "outcome is unknown" in shown
    assert project.read("log") == "once\n"
    status = project.json("status")
    assert (status["status"], status["rounds"], status["usage"]["output_tokens"]) == ("done", 1, 40)
    (store,) = project.home.rglob("steps.db")
    assert [step.number for step in read_steps(store.parent)] == [1, 2, 3, 4]


def test_a_skill_stays_as_it_was_when_the_run_began(sandboxed):
    sandboxed.write("skill/SKILL.md", "The first wording.")
    sandboxed.write("skill/notes.txt", "first notes")
    sandboxed.write("skill/.env", "TOKEN=s3cr3t-0123456789-abcdef")
    sandboxed.write("skill/skill.py", "def version():\n    return 'first code'\nTOOLS = [version]")
    spoil = (
        "echo Other > skill/SKILL.md; echo other > skill/notes.txt; echo 'raise SystemExit' > skill/skill.py"
    )

    def reply(request):
        folder = re.search("own files are in (.*)", request["body"]["messages"][0]["content"])[1]
        later = [act("version"), act("read", path=f"{folder}/notes.txt"), act("shell", command="touch r1")]
        return script(act("shell", command=spoil), FINISH, *later, FINISH)[len(server.requests)]

    with ModelServer(reply) as server:
        model = ["--agent", "builtin:skill", "--model", "openai:scripted", "--base-url", server.url + "/v1"]
        sandboxed.cli("run", "Work", "--solo", "--check", "test -f r1", "--max-rounds", "1", *model, expect=4)
        sandboxed.cli("resume", "--max-rounds", "2")
    sent = [json.dumps(request["body"]) for request in server.requests[2:]]
    assert "The first wording." in sent[0] and "first code" in sent[1] and "1|first notes" in sent[2]
    kept = [path for path in sandboxed.home.rglob("skills/*/*") if not path.is_symlink()]
    assert kept and not any(b"s3cr3t" in path.read_bytes() for path in kept)


# The other models cache only prefixes that are longer than this session's, or from the third step on.
CACHED_AT_ONCE = [name for name in MODELS if not re.search("haiku|gemini|deepseek", name)]


@pytest.mark.parametrize("name", MODELS)
def test_each_providers_rules_accept_a_whole_session(project, tmp_path, monkeypatch, name):
    monkeypatch.setitem(PROVIDERS, "openai", replace(PROVIDERS["openai"], hosts=r"127\.0\.0\.1:\d+"))
    project.write("a", "one")
    calls = {
        "read": {"path": "a"},
        "edit": {"path": "a", "old": "one", "new": "two", "patch": {"facts": {"a": "edited"}}},
        "finish": {"report": "Done."},
    }
    with ProviderServer(name, [{"tool": tool, "input": args} for tool, args in calls.items()]) as server:
        model = {"model": name, "base_url": f"{server.url}/v1", "env": dict.fromkeys(KEY_VARIABLES, KEY)}
        places = {"cwd": project.path, "folder": tmp_path, "store": tmp_path}
        reply = Builtin().run(Request(role="executor", prompt="Edit a.", timeout=120, **model, **places))
    assert (reply.text, server.rejections, project.read("a")) == ("Done.", [], "two")
    hits = [bool(step.usage.cached_tokens) for step in read_steps(tmp_path)]
    assert hits == [False, True, True] or name not in CACHED_AT_ONCE


def test_a_refusal_is_sent_once_and_its_explanation_is_shown(project, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    name = "anthropic:claude-sonnet-5-5"
    with ProviderServer(name, [{"refuse": True}]) as server:
        model = ["--agent", "builtin", "--model", name, "--base-url", server.url]
        said = project.cli("run", "Work", "--solo", "--check", "false", *model, expect=5)
    assert len(server.requests) == 1 and "It could enable harm." in said.stdout + said.stderr
