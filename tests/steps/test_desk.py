"""What the built-in agent keeps in sight: windows on files, its commands, and the changed files."""

import pytest

from tests.support.scripted_model import FINISH, act

SECRET = "s3cr3t-0123456789-abcdef"


def numbers(count):
    return "".join(f"line {n}\n" for n in range(1, count + 1))


def test_a_window_stays_and_shows_the_file_as_it_is_now(hold, project):
    project.write("a.py", "x = 1\r\ny = 2\r\n")
    session = hold(
        act("read", path="./a.py"),
        act("shell", command="sed -i.bak s/2/3/ a.py; echo z >> a.py"),
        act("shell", command="rm a.py"),
        FINISH,
    )
    _, opened, changed, gone = session.shown
    assert "lines 1 to 2 of 2:\n1|x = 1\n2|y = 2\n" in opened and opened.count("x = 1") == 1
    assert "File a.py as it is now, lines 1 to 3 of 3:\n1|x = 1\n2|y = 3\n3|z\n" in changed
    assert "no such file" in gone and "x = 1" not in gone


def test_windows_keep_to_their_budget_and_the_one_unused_longest_closes(hold, project):
    project.write("skill/SKILL.md", "Read.")
    project.write("skill/skill.yaml", "max_windows: 3000")
    for name in "abc":
        project.write(name, numbers(100))
    project.write("wide", "x" * 50_000)
    reads = [act("read", path=name) for name in ("a", "b", "a", "c", "wide")]
    session = hold(*reads, FINISH, skill="skill")
    assert [name for name in "abc" if f"File {name} " in session.shown[4]] == ["a", "c"]
    assert "Closed to make room: b." in session.shown[4]
    assert "48,000 characters cut" in session.shown[5] and max(map(len, session.shown)) < 3_400


def test_two_parts_of_a_file_stay_open_unless_they_overlap(hold, project):
    project.write("a", numbers(500))
    reads = [act("read", path="a", line=line, lines=10) for line in (1, 100, 105)]
    shown = hold(*reads, FINISH).shown[-1]
    assert [f"\n{n}|line {n}\n" in shown for n in (10, 11, 100, 105, 114)] == [True, False, False, True, True]


def test_several_edits_are_all_made_or_none_and_come_into_sight(hold, project):
    project.write("a", numbers(300))
    project.write("b", "def total():\n    return 1\n")
    first = {"path": "a", "old": "line 250\n", "new": "changed\n"}
    good = [
        {"path": "b", "old": "2|    return 1", "new": "2|    return 2"},
        first | {"old": "changed", "new": "twice"},
    ]
    session = hold(
        act("edit", **first, more=[{"path": "b", "old": "return  1", "new": "return 2"}]),
        act("shell", command="grep -c changed a"),
        act("edit", **first, more=good),
        FINISH,
    )
    assert "in edit 2" in session.shown[1] and "most similar text is:\n2|    return 1" in session.shown[1]
    assert session.steps[0].result == "exit status 1\n0\n"
    assert project.read("b") == "def total():\n    return 2\n"
    assert "\n250|twice\n" in session.shown[3] and "\n2|    return 2\n" in session.shown[3]


@pytest.mark.parametrize(
    ("old", "new", "advice"), [("x", "y", "on lines 1, 3"), ("", "y", "old is empty"), ("z", "z", "the same")]
)
def test_an_edit_that_cannot_be_meant_says_why(hold, project, old, new, advice):
    project.write("a", "x\nz\nx\n")
    assert advice in hold(act("edit", path="a", old=old, new=new), FINISH).shown[1]
    assert project.read("a") == "x\nz\nx\n"


def test_an_edit_that_is_made_already_is_called_so_and_no_retry_repeats_a_prompt(hold, project):
    project.write("a", "x\nwrong\n")
    session = hold(*[act("edit", path="a", old="wrong", new="right")] * 4, FINISH)
    assert "a has new already, on line 2" in session.shown[2] and "3 times now" in session.shown[4]
    assert len(set(session.shown)) == len(session.shown)


def test_a_change_is_called_untried_until_a_command_has_run(hold, project):
    write, check = act("write", path="a", content="1"), act("shell", command="true")
    session = hold(write, check, act("write", path="a", content="2"), FINISH)
    assert ["No command has run since" in shown for shown in session.shown] == [False, True, False, True]


def test_search_leaves_out_what_git_ignores_unless_it_is_named(hold, project):
    project.write(".gitignore", "vendor/")
    project.write("src/é a.py", "x = 1\ndef total():\n")
    project.write("vendor/b.py", "def total():\n")
    project.write("long", numbers(500))
    searches = [{"pattern": "def +total"}, {"pattern": "total", "path": "vendor"}, {"pattern": "^line"}]
    searches += [{"pattern": "total("}, {"pattern": "-$(touch run)"}]
    session = hold(*(act("search", **args) for args in searches), FINISH)
    whole, named, long, nothing, _ = session.steps
    assert (whole.result, named.result) == ("src/é a.py:2:def total():", "vendor/b.py:1:def total():")
    assert "440 more" in long.result and "rejected" in nothing.refusals[0]
    assert nothing.result.startswith("No line matches") and not (project.path / "run").exists()


def test_changes_are_those_on_disk_and_not_those_that_a_command_claims(hold, project):
    project.write(".gitignore", "*.log")
    project.write("a", "one\n")
    project.write("b", "one\n")
    commands = [
        "sed s/three/two/ a > c; mv c a; echo x > run.log",
        "echo two > a; rm b; touch d",
        "echo one > a",
    ]
    session = hold(*(act("shell", command=command) for command in commands), FINISH)
    assert "changed no file\n" in session.shown[1] and "have changed: none\n" in session.shown[1]
    assert "have changed: a, b (deleted), d (new)\n" in session.shown[2]
    assert "have changed: b (deleted), d (new)\n" in session.shown[3]


def test_a_failure_stays_in_sight_until_its_command_passes(hold, project):
    project.write("check.sh", "echo expected 2; echo 1 failed; grep -q 2 a")
    project.write("a", "1")
    check, others = act("shell", command="sh check.sh"), [act("shell", command=f"echo {n}") for n in range(8)]
    shown = hold(
        check, *others, act("write", path="a", content="2"), check, act("read", path="a"), FINISH
    ).shown
    assert shown[1].count("expected 2") == 1
    assert "exit status 1, changed no file\n  | expected 2\n" in shown[9] and "$ echo 3" not in shown[9]
    assert "exit status 1, changed no file (files have changed since)" in shown[10]
    assert "$ sh check.sh\n  exit status 0, changed no file\n" in shown[12] and "expected 2" not in shown[12]


def test_a_resumed_session_has_the_same_things_in_sight(hold, project, tmp_path):
    project.write("a", "one\n")
    steps = [act("read", path="a"), act("shell", command="echo two > a"), {"status": 401}]
    before = hold(*steps, store=tmp_path).shown[-1]
    after = hold(act("write", path="a", content="one\n"), FINISH, store=tmp_path).shown
    assert after[0] == before and "1|two" in before and "have changed: a\n" in before
    assert "have changed: none\n" in after[1]


def test_no_window_or_hint_shows_a_secret(hold, project, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", SECRET)
    project.write("a", f"{'x' * 1990} {SECRET}\nkey = {SECRET}\n{'y' * 190} {SECRET}\n")
    steps = (
        act("read", path="a"),
        act("edit", path="a", old="key = s3cr3t-012345 6", new=""),
        act("search", pattern="y"),
    )
    shown = "".join(hold(*steps, FINISH).shown)
    assert "[masked: SERVICE_TOKEN]" in shown and "s3cr3t-0" not in shown.replace("s3cr3t-012345 6", "")


def test_a_skills_own_files_can_be_read_wherever_it_lies_but_not_written(hold, project):
    (folder := project.root / "elsewhere").mkdir()
    (folder / "SKILL.md").write_text("See forms.md.")
    (folder / "forms.md").write_text("Form 7")
    path = str(folder / "forms.md")
    session = hold(act("write", path=path, content=""), act("read", path=path), FINISH, skill=str(folder))
    assert "outside the workspace" in session.shown[1] and "1|Form 7" in session.shown[2]


def test_a_skills_own_tool_keeps_its_name(hold, project):
    project.write("skill/SKILL.md", "Look things up.")
    project.write("skill/skill.py", "def search(query):\n    return 'mine'\nTOOLS = [search]")
    assert hold(act("search", query="x"), FINISH, skill="skill").steps[0].result == "mine"


def test_a_session_begins_with_the_places_that_its_task_points_to(hold, project):
    project.write(
        "src/shop.py", "def the():\n    pass\ndef total(cents):\n    return 0\ndef tax():\n    pass\n"
    )
    project.write("cart.js", numbers(100))
    project.write("notes.md", "Unasked.")
    (project.root / "outside.py").write_text("def total(): 'private'")
    (project.path / "link.py").symlink_to(project.root / "outside.py")
    task = "See link.py, gone.py:3 and notes.md: the total(5) in src/shop.py is wrong.\n    at cart.js:50:7"
    (shown,) = hold(FINISH, prompt=task).shown
    assert "lines 3 to 4 of 6:\n3|def total(cents):\n4|    return 0\n" in shown and "\n50|line 50\n" in shown
    assert shown.count("as it is now") == 2
