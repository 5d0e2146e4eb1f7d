"""`milepost run` from start to finish with the real Claude Code and Codex. Only the model is scripted."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.agent_sessions import workspace_in
from tests.support.model_server import USAGE, ModelServer, tool_results
from tests.support.played_roles import role_of, structured
from tests.support.real_clis import real_env

pytestmark = pytest.mark.heavy

PROJECT = {
    "stats.py": "def mean(xs):\n    return sum(xs) // len(xs)\n\n\ndef spread(xs):\n    return max(xs)\n",
    "tests/__init__.py": "",
    "tests/test_stats.py": """\
import unittest
import stats

class Stats(unittest.TestCase):
    def test_mean(self):
        self.assertEqual(stats.mean([1, 2]), 1.5)

    def test_spread(self):
        self.assertEqual(stats.spread([1, 3]), 2)
""",
}
CHECK = "python -B -m unittest"
REQUIREMENTS = [
    {"id": "mean", "text": "The mean keeps its fraction", "check": f"{CHECK} -k test_mean"},
    {"id": "spread", "text": "The spread is the largest less the smallest"},
]


def edit(old, new):
    code = f"import pathlib; p = pathlib.Path('stats.py'); p.write_text(p.read_text().replace{old, new})"
    return f"python -c {shlex.quote(code)}"


# The second round claims a fix that it did not make. It has no check, so only the auditor can tell.
ROUNDS = [("mean", edit("//", "/")), ("spread", "true"), ("spread", edit("max(xs)", "max(xs) - min(xs)"))]


class Model:
    """Plays all three roles. Its auditor goes by what the tests really print in the auditor's copy."""

    def __init__(self):
        self.round = 0
        self.apis = {}

    def __call__(self, request):
        body = request["body"]
        role = role_of(body)
        self.apis.setdefault(role, set()).add(request["path"].split("?")[0])
        step = getattr(self, role)(tool_results(body))
        return structured(body, step["reply"]) if "reply" in step else step

    def manager(self, results):
        self.round += 1
        if self.round > len(ROUNDS):
            return {"reply": {"decision": "done"}}
        contract = {"requirements": [ROUNDS[self.round - 1][0]], "task": "Fix it in stats.py."}
        reply = {"decision": "execute", "requirements": REQUIREMENTS, "contract": contract}
        return {"reply": reply}

    def executor(self, results):
        return {"text": "Fixed."} if results else {"shell": ROUNDS[self.round - 1][1]}

    def auditor(self, results):
        if not results:
            return {"shell": f"{CHECK} -v 2>&1 | grep ' ok$' | cut -d' ' -f1"}
        met = {entry["id"]: f"test_{entry['id']}" in results[0] for entry in REQUIREMENTS}
        verdicts = [
            {"id": name, "status": "met" if passed else "unmet", "evidence": f"Ran test_{name}."}
            for name, passed in met.items()
        ]
        return {"reply": {"verdicts": verdicts, "integrity": "clean", "goal_met": all(met.values())}}


@pytest.mark.parametrize(("worker", "judge"), [("claude", "claude"), ("codex", "codex"), ("claude", "codex")])
def test_bugs_are_fixed_over_several_rounds(tmp_path, worker, judge):
    workspace, model = workspace_in(tmp_path), Model()
    (workspace / "tests").mkdir()
    for name, text in PROJECT.items():
        (workspace / name).write_text(text)

    with ModelServer(model) as server:
        env = {**real_env(tmp_path, server), "MILEPOST_HOME": str(tmp_path / "runs")}

        def call(*argv):
            done = subprocess.run(argv, cwd=workspace, env=env, input="", capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
            return done.stdout

        call("git", "init", "-q")
        call("git", "add", ".")
        call("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm", "Start")
        milepost = Path(sys.executable).with_name("milepost")
        options = ["--check", CHECK, "--protect", "tests/**", "--agent", worker, "--auditor", judge]
        call(milepost, "run", "Fix the mean and the spread", *options)

    call("sh", "-c", CHECK)
    assert call("git", "status", "--porcelain") == " M stats.py\n"
    paths = {"claude": {"/v1/messages"}, "codex": {"/v1/responses"}}
    assert model.apis == {"manager": paths[worker], "executor": paths[worker], "auditor": paths[judge]}
    status = json.loads(call(milepost, "status", "--json"))
    assert (status["status"], status["rounds"]) == ("done", len(ROUNDS))
    assert [(entry["status"], entry["fresh"]) for entry in status["requirements"]] == [("verified", True)] * 2
    for kind in ("input", "cached", "output"):
        assert status["usage"][f"{kind}_tokens"] == USAGE[kind] * len(server.requests)
    assert status["usage"]["cost_usd"] > 0
