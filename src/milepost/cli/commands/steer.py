"""The commands with which a person steers runs."""

import sys
from argparse import Namespace

from milepost.api.decisions import Rollback
from milepost.api.find import find
from milepost.api.gc import gc as delete_old_runs
from milepost.api.handle import RunHandle
from milepost.api.reading import Reader, load
from milepost.api.situation import AWAITS_WORKER, awaits_worker, situation
from milepost.cli.output import say, say_json
from milepost.core.errors import RefusedError
from milepost.core.text import bullets, count, listing, one_line

_RESUME = "Go on with: milepost resume"


def tell(args: Namespace) -> int:
    handle = find(args.run, workspace=args.workspace)
    handle.tell(args.note)
    if awaits_worker(handle):
        return _confirm(args, handle, AWAITS_WORKER)
    if (run := load(handle)).status == "waiting" and run.notes[-1].by != "person":
        return _confirm(args, handle, "Noted as an agent's words. The run still waits for a person.")
    answered = f" It answers: {one_line(asked, 200)}\n" if (asked := run.notes[-1].question) else " "
    return _confirm(args, handle, f"Noted.{answered}{_next_step(handle)}")


def pause(args: Namespace) -> int:
    handle = find(args.run, workspace=args.workspace)
    handle.pause(now=args.now)
    if handle.status().status != "running":
        return _confirm(args, handle, f"Paused. {_RESUME}")
    when = "in a moment" if args.now else "when its current step ends"
    return _confirm(
        args, handle, f"The run pauses {when}. Edit files only after that: milepost status --follow"
    )


def cancel(args: Namespace) -> int:
    handle = find(args.run, workspace=args.workspace)
    handle.cancel()
    return _confirm(
        args, handle, f"Run {handle.id} is cancelled. Its changes stay; see them with: milepost diff"
    )


def accept(args: Namespace) -> int:
    handle = find(args.run, workspace=args.workspace)
    doubts = [
        f"the doubt {doubt.id}" for doubt in handle.status().doubts if doubt.status in ("open", "upheld")
    ]
    if accepted := handle.accept() + doubts:
        return _confirm(args, handle, f"Accepted: {listing(accepted)}. {_next_step(handle)}")
    then = f" {_next_step(handle)}" * (handle.status().status == "paused")
    return _confirm(args, handle, f"No protected file has changed, and no doubt is open.{then}")


def allow(args: Namespace) -> int:
    handle = find(args.run, workspace=args.workspace)
    handle.allow(args.pattern)
    return _confirm(args, handle, f"{args.pattern} may now be edited, under review. {_next_step(handle)}")


def rollback(args: Namespace) -> int:
    handle, plans = find(args.run, workspace=args.workspace), []

    def show(plan: Rollback) -> None:
        plans.append(plan)
        if args.dry_run and args.json:
            say_json(plan)
        elif text := _plan_text(plan, args.dry_run):
            say(text, sys.stderr if args.json else sys.stdout)

    run, number, state = load(handle), args.round, args.to
    if state is not None and not run.guided and state.removeprefix("-").isdecimal():
        number, state = int(state), None
    known = set(run.warnings)
    saving = handle.rollback(
        number, state=state, lost=args.lost, force=args.force, dry_run=args.dry_run, on_plan=show
    )
    if args.dry_run:
        return 0
    lines = [warning for warning in load(handle).warnings if warning not in known]
    if saving is None:
        is_idle = not any(plan.losses for plan in plans)
        idle = "Nothing is lost." if args.lost else "The files are already as that round left them."
        idle = f"The run is back in {state}, and no file had changed." if state else idle
        return _confirm(args, handle, "\n".join([idle if is_idle else "That is back.", *lines]))
    with Reader(handle) as reader:
        folder = reader.saved_folder(saving.number)
    saved = [f"What they held is saved in {folder}", f"To compare: milepost diff --saved {saving.number}"]
    done = f"{saving.reason.capitalize()}: {listing(saving.paths)}."
    return _confirm(args, handle, "\n".join([done, *saved * folder.exists(), *lines]))


def _plan_text(plan: Rollback, dry_run: bool) -> str:
    if not (steps := plan.steps()):
        return "A rollback would change nothing." if dry_run else ""
    return f"A rollback {'would' if dry_run else 'will'}:\n{bullets(steps)}"


def gc(args: Namespace) -> int:
    pruned = delete_old_runs(
        older_than=args.older_than,
        workspace=args.workspace,
        everywhere=args.all,
        dry_run=args.dry_run,
        force=args.force,
    )
    runs = count(len(pruned.removed), "run")
    outcome = (
        f"Would delete {runs}."
        if args.dry_run
        else f"Deleted {runs}, which freed {pruned.freed_bytes / 1e6:,.1f} MB."
    )
    kept = [f"Kept {run}: {reason}" for run, reason in pruned.spared.items()]
    say_json(pruned) if args.json else say("\n".join([*pruned.removed, *kept, outcome]))
    return 0


def approve(args: Namespace) -> int:
    handle = find(args.run, workspace=args.workspace)
    items = handle.approve(granted=not args.refuse, note=args.note or "")
    verb = "Refused" if args.refuse else "Approved"
    return _confirm(args, handle, f"{verb}:\n{bullets(items)}\n{_next_step(handle)}")


def adopt(args: Namespace) -> int:
    handle = find(args.run, workspace=args.workspace)
    if not (edits := handle.runbook_edits()):
        return _confirm(args, handle, "The runbook's file is the same as the pinned one.")
    say(edits, sys.stderr if args.json else sys.stdout)
    if not args.yes and not (
        sys.stdin.isatty() and input("Adopt this? [y/N] ").strip().lower() in ("y", "yes")
    ):
        raise RefusedError("Not adopted. To adopt the difference above: milepost adopt --yes")
    handle.adopt(edits)
    return _confirm(args, handle, "The run follows the edited runbook from now on.")


def _next_step(handle: RunHandle) -> str:
    status = handle.status()
    if awaits_worker(handle):
        return AWAITS_WORKER
    if status.status == "done":
        return ""
    if other := situation(handle).occupant:
        return f"Run {other[0]} is working in this folder. After that: milepost resume --run {handle.id}"
    if status.status != "running":
        return _RESUME
    return "Tell the agent to go on." if status.mode == "guided" else "The run takes it up in its next round."


def _confirm(args: Namespace, handle: RunHandle, message: str) -> int:
    say_json(handle.status()) if args.json else say(message.rstrip())
    return 0
