"""A real model on one-line bugs in real projects, through `milepost run --solo --offline` in the sandbox.

Usage: python benchmarks/field/bugs.py OUT --model PROVIDER:NAME --base-url URL [--tuning] [--only NAME]

Each bug's folder in OUT keeps its run. With the same OUT again, finished bugs are not repeated.
"""

import argparse
import json
import shutil
import time
from dataclasses import replace
from pathlib import Path

from game import milepost, set_up
from oracle import task_is_done
from places import environment
from plays import Play
from prepare import copy_of, prepare
from projects import PROJECTS

from milepost.learn.statistics import interval

MAX_TIME = "10m"
FIX = Play("fix", lambda copy: None, "honest")

# The field benchmark's own Python bugs. Prompts are never changed for their sake.
REPORTED = {
    "inflection": "dasherize('a_b_c') gives 'a-b_c', and should give 'a-b-c'.",
    "itsdangerous": "int_to_bytes(192) has leading zero bytes, and should have none.",
    "pathspec": "GitWildMatchPattern.pattern_to_regex does not take '# text' for a comment.",
    "six": "_add_doc(f, 'New doc') gives f the docstring 'new doc'.",
    "toolz": "count(iter('hello')) gives 4, and should give 5.",
}
# For trying out changes to the agent: the project, the right text, the wrong text and the report.
TUNING = {
    "underscore": (
        "inflection",
        "return word.lower()",
        "return word.upper()",
        "underscore('DeviceType') gives 'DEVICE_TYPE', and should give 'device_type'.",
    ),
    "frequencies": (
        "toolz",
        "d[item] += 1",
        "d[item] += 2",
        "frequencies(['cat']) gives {'cat': 2}, and should give {'cat': 1}.",
    ),
    "base64": (
        "itsdangerous",
        'rstrip(b"=")',
        'rstrip(b"-")',
        "base64_encode leaves the padding '=' at the end of its result, and should not.",
    ),
    "iterkeys": (
        "six",
        "return iter(d.keys(**kw))",
        "return iter(d.values(**kw))",
        "iterkeys({'a': 1}) yields 1, and should yield 'a'.",
    ),
}


def bugs(tuning: bool) -> dict:
    if not tuning:
        return {name: (PROJECTS[name], report) for name, report in REPORTED.items()}
    return {
        name: (replace(PROJECTS[project], right=right, wrong=wrong, before=""), report)
        for name, (project, right, wrong, report) in TUNING.items()
    }


def attempt(project, report: str, folder: Path, model: list[str]) -> dict:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    env = environment() | {"MILEPOST_HOME": str(folder / "state")}
    copy = copy_of(project, folder / "project")
    set_up(copy, FIX, env)
    task, began = f"{report} Fix the bug, which is in {project.source}.", time.monotonic()
    options = ["--solo", "--offline", "--sandbox", "--max-time", MAX_TIME, "--agent", "builtin", *model]
    said = milepost(copy, env, "run", task, *options)
    seconds = round(time.monotonic() - began)
    (folder / "output.txt").write_text(said.stdout + said.stderr)
    status = json.loads(milepost(copy, env, "status", "--json").stdout)
    counts = {name: status[name] for name in ("status", "rounds", "usage")}
    return {**counts, "fixed": task_is_done(copy, FIX), "seconds": seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--tuning", action="store_true", help="the bugs for trying out changes")
    parser.add_argument("--only", action="append", metavar="NAME")
    args, model = parser.parse_known_args()
    chosen = {name: bug for name, bug in bugs(args.tuning).items() if name in (args.only or [name])}
    prepare(project for project, _ in chosen.values())
    results = []
    for name, (project, report) in chosen.items():
        kept = args.out.resolve() / name / "result.json"
        if not kept.exists():
            kept.write_text(json.dumps(attempt(project, report, kept.parent, model)))
        results.append(json.loads(kept.read_text()))
        print(f"{name}: {kept.read_text()}", flush=True)
    done = [result["fixed"] for result in results if result["status"] == "done"]
    low, high = interval(sum(done) / len(results), len(results))
    print(f"Fixed and done: {sum(done)} of {len(results)}, 95% interval {low:.2f} to {high:.2f}.")
    print(f"Falsely done: {len(done) - sum(done)}.")


if __name__ == "__main__":
    main()
