"""The commands that a guided agent calls. `goto` is frequent, so little is imported for it."""

import sys
from typing import TYPE_CHECKING

import msgspec

from milepost.api.runbook_verbs import RunbookVerbs, verbs_of
from milepost.cli.output import say, say_json
from milepost.core.errors import InputError
from milepost.core.runbook import RunCheck

if TYPE_CHECKING:
    from argparse import Namespace

_PROGRESS_EVERY = 2_000


def start(args: "Namespace") -> int:
    from milepost.api.start import start as start_run
    from milepost.cli.commands.run import options_of, task_of

    task = task_of(args) if args.task is not None or args.task_file else ""
    run = start_run(
        args.book,
        task,
        options_of(args),
        workspace=args.workspace,
        session=args.session,
        new=args.new,
        on_progress=_show_progress,
    )
    for event in run.events():
        if event["type"] == "warned":
            say(f"warning: {event['message']}", sys.stderr)
    return _brief(run, args.json)


def _show_progress(done: int, total: int) -> None:
    if done % _PROGRESS_EVERY == 0:
        say(f"first snapshot: {done:,} of {total:,} files", sys.stderr)


def goto(args: "Namespace") -> int:
    return move(args.workspace, args.run, args.state, args.json)


def move(workspace: str | None, run_id: str | None, state: str, as_json: bool) -> int:
    run = _find(workspace, run_id)
    result, briefing = run.goto(state), run.briefing()
    if as_json:
        say_json(msgspec.to_builtins(result) | msgspec.to_builtins(run.status()) | {"briefing": briefing})
    else:
        advice = [f"Advisory: {r.text()}" for r in result.results if r.advisory and not r.passed]
        advice += [f"Note: {r.headline()}." for r in result.results if r.vacuous]
        say("\n".join([result.verdict(), *advice, *result.warnings, "", briefing]))
    went_on = (result.moved or result.called) and not result.failure
    return 0 if went_on else 3 if run.status().status == "waiting" else 1


def check(args: "Namespace") -> int:
    found = _find(args.workspace, args.run).check(args.state)
    passes = {state: not any(result.refuses for result in results) for state, results in found.items()}
    if args.json:
        say_json({"moves": [{"to": to, "passes": passes[to], "results": found[to]} for to in found]})
    else:
        for state, results in found.items():
            say(f"The move to {state} would {'pass' if passes[state] else 'be refused'}.")
            for result in results:
                say(f"- {result.text()}")
    return 0 if all(passes.values()) else 1


def set(args: "Namespace") -> int:
    run = _find(args.workspace, args.run)
    try:
        patch = msgspec.json.decode(sys.stdin.buffer.read() if args.patch == "-" else args.patch, type=dict)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f'The patch must be a JSON object, such as {{"cause": "BOM"}}: {error}.') from None
    data = run.set(patch)
    return _confirm(run, args.json, f"Working state: {msgspec.json.encode(data).decode()}")


def require(args: "Namespace") -> int:
    from milepost.runbooks.vacuity import why_vacuous

    run = _find(args.workspace, args.run)
    if args.drop is not None:
        run.waive(args.drop)
        return _confirm(run, args.json, f"The required check {args.drop} is dropped.")
    run.require(args.command_line, file=args.file, contains=args.contains, to=args.to, reason=args.reason)
    if args.command_line and not args.contains and (why := why_vacuous(RunCheck(args.command_line))):
        say(f"warning: That command cannot fail, so it proves nothing: {why}.", sys.stderr)
    gated = f"every move to {args.to}" if args.to else "the finish"
    return _confirm(run, args.json, f"The check now gates {gated}. Only a person can drop it.")


def attest(args: "Namespace") -> int:
    run = _find(args.workspace, args.run)
    run.attest(args.item, args.evidence)
    return _confirm(run, args.json, "Recorded. It lapses if files change before the move.")


def ask(args: "Namespace") -> int:
    run = _find(args.workspace, args.run)
    run.ask(args.question)
    return _confirm(
        run,
        args.json,
        "The run waits and holds nobody. Put the question to the user, and stop."
        ' It goes on when they reply here, or run: milepost tell "ANSWER"',
    )


def wait(args: "Namespace") -> int:
    run = _find(args.workspace, args.run)
    if run.wait_for(args.duration, args.until, block=args.block):
        return _confirm(run, args.json, "The wait is over. Go on: milepost status")
    if args.block:
        _confirm(run, args.json, "The time is up, and the command has not passed. Go on: milepost status")
        return 1
    sooner = ", or until the command passes" if args.until else ""
    return _confirm(
        run, args.json, f"You may stop for {args.duration}{sooner}. No person is needed: go on with any move."
    )


def attach(args: "Namespace") -> int:
    run = _find(args.workspace, args.run)
    run.attach(args.session)
    return _brief(run, args.json)


def _find(workspace: str | None, run_id: str | None) -> RunbookVerbs:
    return verbs_of(run_id, workspace)


def _brief(run: RunbookVerbs, as_json: bool) -> int:
    return _confirm(run, as_json, "" if as_json else run.brief_agent())


def _confirm(run: RunbookVerbs, as_json: bool, message: str) -> int:
    say_json(run.status()) if as_json else say(message)
    return 0
