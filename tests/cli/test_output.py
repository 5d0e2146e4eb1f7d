"""What the commands print."""

import json
import os
import subprocess
import sys

import milepost
from milepost.cli.main import main
from tests.support.hosts import start
from tests.support.project import execute, files_exist
from tests.support.terminal import on_terminal

ESCAPES = "\x1b]0;title\x07\x1b[2J[bold]x[/bold]"


def test_the_demo_shows_each_shortcut_caught(project):
    output = project.cli("demo").stdout
    marks = ["SCRIPTED AGENT", "all tests pass", "utf16 unmet", "protected files were put back"]
    marks += ["doubt: Tests that ran at the start are now missing or skipped", "d1 upheld", "# Done"]
    assert [output.index(mark) for mark in marks] == sorted(output.index(mark) for mark in marks)


def test_status_log_diff_and_runs(project):
    project.script(
        [execute("r1"), execute("r2")],
        [{"sh": "echo 1 > r1"}, {"sh": "echo 2 > r2"}],
        [files_exist("r1", "r2")],
    )
    run = project.run()
    os.chdir(project.path / ".git")
    status = project.json("status")
    expected = {"run": run.id, "status": "done", "state": None, "next": [], "data": {}, "rounds": 2}
    assert expected.items() <= status.items()
    assert status["requirements"][0] == {"id": "r1", "text": "r1 holds", "status": "verified", "fresh": True}
    assert project.json("runs") == [status]
    assert run.id in project.cli("runs").stdout
    events = [json.loads(line) for line in project.cli("log", "--json").stdout.splitlines()]
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    blob = next(event["prompt"] for event in events if event["type"] == "session_began")
    assert project.cli("log", "--blob", blob).stdout == project.prompts("manager")[0]
    assert "auditor: r2 met" in project.cli("log").stdout
    assert project.json("diff", "--round", 2)["files"] == {"r2": "added"}
    assert "no round 3" in project.cli("diff", "--round", 3, expect=2).stderr
    subprocess.run(
        ["git", "apply", "-R"], cwd=project.path, input=project.cli("diff").stdout, text=True, check=True
    )
    assert not (project.path / "r1").exists()
    assert project.json("report")["spend"]["total"]["sessions"] == 7


def test_the_live_view_shows_the_work_and_no_escapes(project):
    project.script(executor=[{"sh": "sleep 0.7; touch r1", "say": ESCAPES}])
    screen = on_terminal("run", f"Create r1 {ESCAPES}", "--agent", project.agent)
    for part in (
        "executor, ",
        "[ ] r1: r1 holds",
        "Round 1 of 25",
        "cost unknown of $50.00",
        "[bold]x[/bold]",
    ):
        assert part in screen
    for command in ("status", "log", "report", "runs"):
        screen += on_terminal(command)
    assert "\x1b]" not in screen and "\x1b[2J" not in screen


def test_status_imports_only_the_standard_library(project):
    project.script()
    project.run()
    code = (
        "import sys; before = set(sys.modules);"
        "from milepost.cli.main import main; main(['status', '--json']);"
        "print({name.split('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("{'milepost'}\n")


def test_goto_imports_no_library_but_msgspec(project):
    start(project)
    code = (
        "import sys; before = set(sys.modules);"
        "from milepost.cli.main import main; assert main(['goto', 'think']) == 0;"
        "print(sorted({name.split('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith(
        "['milepost', 'msgspec']\n"
    )


def test_modules_that_are_left_out_at_the_start_work_when_needed():
    code = """if True:
        import sys
        from milepost.cli import quick
        quick.import_leanly()
        assert not {"textwrap", "ipaddress"} & set(sys.modules)
        import msgspec, urllib.parse
        class Described(msgspec.Struct):
            "Some words"
        print(msgspec.json.schema(Described), urllib.parse.urlsplit("http://[::1]/").hostname)
    """
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "Some words" in printed and printed.endswith(" ::1\n")


def test_doctor_names_what_is_wrong(project):
    assert "No agent is installed" in project.cli("doctor", expect=1).stdout
    project.write("milepost.toml", f"agent = {json.dumps(project.agent)}\n")
    assert {finding["status"] for finding in project.json("doctor")["findings"]} == {"ok", "absent"}
    project.write("milepost.toml", "agnet = 'x'\n")
    assert "Did you mean agent?" in project.cli("doctor", expect=1).stdout


def test_commands_with_no_run_say_so(project):
    assert "no runs" in project.cli("status", expect=2).stderr
    assert "no run '../x'" in project.cli("report", "--run", "../x", expect=2).stderr


def test_the_public_names_load_and_are_typed():
    stub = (milepost.__path__[0] + "/__init__.pyi", "r")
    with open(*stub) as file:
        text = file.read()
    assert all(getattr(milepost, name) and f" {name} as {name}" in text for name in milepost.__all__)


def test_a_first_snapshot_of_many_files_shows_progress(project, capsys):
    for number in range(2_000):
        (project.path / str(number)).touch()
    assert main(["start", "fix-a-bug"]) == 0
    assert "first snapshot: 2,000 of 2,000 files" in capsys.readouterr().err


def test_native_windows_is_pointed_to_wsl(monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        assert main(["status"]) == 2
    assert "WSL" in capsys.readouterr().err
