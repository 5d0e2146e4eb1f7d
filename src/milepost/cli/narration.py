"""Events as lines for a person to read."""

import time

from milepost.core import events as e
from milepost.core.evidence import CheckResult
from milepost.core.losses import losses_text, reported
from milepost.core.quantities import duration_text
from milepost.core.runbook import describe
from milepost.core.text import count, listing, one_line

Line = tuple[str, str]  # The text, and its style on a terminal.
_WIDTH = 160


def narrate(record: e.Record) -> list[Line]:
    clock = time.strftime("%H:%M:%S", time.localtime(record.time))
    return [
        (f"{clock}  {text}", style)
        for text, style in _agents_verbs(record.event)
        or _work(record.event)
        or _proof(record.event)
        or _plan(record.event)
        or _guidance(record.event)
        or _course(record.event)
    ]


def _work(event: e.Event) -> list[Line]:
    match event:
        case e.RoundBegan(round=number):
            return [(f"Round {number}", "bold")]
        case e.Decided():
            return _decision(event)
        case e.Executed(report=report) if report:
            return [(f"  executor says: {one_line(report, _WIDTH)}", "")]
        case e.Checked(results=results):
            lines = [("  the failed checks ran once more", "")] * event.again + list(map(_check, results))
            lines += (
                [(f"  tests: {one_line('; '.join(event.tests.lines()), _WIDTH)}", "")] if event.tests else []
            )
            return lines + [(f"  flaky: {one_line(listing(event.flaky), _WIDTH)}", "yellow")] * bool(
                event.flaky
            )
        case e.Audited():
            return _audit(event)
        case e.SessionEnded(fault=fault) if fault:
            after = duration_text(event.seconds)
            return [(f"  {event.role} failed after {after}: {one_line(fault.message, _WIDTH)}", "red")]
        case e.ReplyRefused():
            return [(f"  {event.role}'s reply refused: {one_line(event.reason, _WIDTH)}", "yellow")]
        case e.Delayed():
            return [(f"  {event.reason}", "yellow")]
        case e.FellBack():
            return [(f"  the fallback takes over as {event.role}", "yellow")]
        case e.RoundEnded(failure=failure) if failure:
            return [(f"  not accepted: {one_line(_first_findings(failure), 2 * _WIDTH)}", "red")]
    return []


def _proof(event: e.Event) -> list[Line]:
    match event:
        case e.Proved(proof=proof):
            tried = {"on a fresh export": proof.clean, "with the original tests": proof.original}
            lines = [
                (f"  your checks {how}: {outcome}", "green" if outcome == "passed" else "yellow")
                for how, outcome in tried.items()
                if outcome in ("passed", "failed")
            ]
            return lines + [(f"  doubt: {one_line(doubt.text, _WIDTH)}", "yellow") for doubt in event.doubts]
        case e.Allowed():
            return [(f"allowed: {one_line(event.pattern, _WIDTH)}", "cyan")]
    return []


def _plan(event: e.Event) -> list[Line]:
    match event:
        case e.Planned():
            return [(f"plan {one_line(event.source, _WIDTH)}: {count(len(event.tasks), 'task')}", "")]
        case e.PlanApproved():
            return [("approved: the plan", "cyan")]
        case e.Counted() if event.kind:
            return [(f"  {event.id} counts: {one_line(event.text, _WIDTH)}", "green")]
        case e.SetAside():
            return [(f"  {listing(event.requirements)} set aside: {one_line(event.reason, _WIDTH)}", "red")]
        case e.Committed() if event.subject:
            return [(f"  committed {event.commit[:10]}: {event.subject}", "green")]
        case e.Forked():
            return [(f"child {event.child} starts on {listing(event.contract.requirements)}", "")]
        case e.Merged():
            return [
                (
                    f"  the work of child {event.child} is merged"
                    + ", with conflicts" * bool(event.conflicts),
                    "",
                )
            ]
    return []


def _guidance(event: e.Event) -> list[Line]:
    match event:
        case e.Moved():
            rule = f": {event.rule}" if event.rule else ""
            return [*map(_result, event.results), (f"Moved from {event.source} to {event.to}{rule}", "bold")]
        case e.Called():
            if not event.to:
                return [(f"  the call in {event.source} is skipped for {one_line(str(event.selected))}", "")]
            return [(f"Called {event.to} from {event.source}", "bold")]
        case e.Refused():
            failed = [result for result in event.results + event.hooks if result.refuses]
            return [*map(_result, failed), (f"  the move to {event.to} was refused", "red")]
        case e.Rewound():
            return [(f"Rolled back to {event.state}", "bold")]
        case e.Pinned():
            return [(f"runbook {event.runbook.name} {'adopted' if event.settings else 'pinned'}", "")]
        case e.Patched():
            return [(f"  working state: {one_line(listing(list(event.patch)), _WIDTH)} changed", "")]
        case e.Required():
            return [(f"  required: {one_line(describe(event.check), _WIDTH)}", "")]
        case e.Attested():
            return [(f"  attested: {one_line(f'{event.item}: {event.evidence}', _WIDTH)}", "")]
        case e.Approved():
            return [
                (
                    f"{'approved' if event.granted else 'not approved'}: {one_line(listing(event.items))}",
                    "cyan",
                )
            ]
        case e.Asked():
            return [(f"question: {one_line(event.question, _WIDTH)}", "cyan")]
    return []


def _agents_verbs(event: e.Event) -> list[Line]:
    match event:
        case e.Reproduced():
            commands = [one_line(each.command.run, _WIDTH) for each in event.reproductions]
            return [(f"  fails on the unfixed code: {command}", "") for command in commands]
        case e.Waited():
            until = f", or until: {one_line(event.until, _WIDTH)}" * bool(event.until)
            return [(f"  waiting for {duration_text(event.seconds)}{until}", "")]
        case e.WaitEnded():
            return [("  the wait is over", "")]
        case e.Attached():
            return [(f"given to the session {one_line(event.session)}", "")]
        case e.Told() if event.by != "person":
            return [(f"note from an agent's session: {one_line(event.text, _WIDTH)}", "")]
    return []


def _first_findings(failure: str) -> str:
    """Without the output and the executor's account, which have had lines of their own."""
    return failure.partition("```")[0].partition("The executor's own account")[0]


def _result(result: CheckResult) -> Line:
    return f"  {result.headline()}", "green" if result.passed else "yellow"


def _course(event: e.Event) -> list[Line]:
    match event:
        case e.Started():
            return [("Started", "bold")]
        case e.Resumed():
            return [("Resumed", "bold")]
        case e.Warned():
            return [(f"warning: {event.message}", "yellow")]
        case e.Inventoried():
            return [(f"  lost: {text}", "red") for text in losses_text(reported(event.losses))]
        case e.Saved():
            return [(f"  {event.reason}: {one_line(listing(event.paths), _WIDTH)}", "yellow")]
        case e.Observed(by="person") if event.added or event.altered:
            return [(f"edited outside the run: {one_line(listing(event.added + event.altered), _WIDTH)}", "")]
        case e.Accepted():
            return [(f"accepted: {one_line(listing(event.paths + event.doubts), _WIDTH)}", "")]
        case e.Told():
            return [(f"note: {one_line(event.text, _WIDTH)}", "cyan")]
        case e.PauseAsked():
            return [("pause asked for", "")]
        case e.Ended():
            return [(f"Ended ({event.cause})", "bold")]
    return []


def _decision(event: e.Decided) -> list[Line]:
    decision = event.decision
    lines = [
        (f"  manager: {entry.id} = {one_line(entry.text, _WIDTH)}", "") for entry in decision.requirements
    ]
    lines += [
        (f"  manager drops {drop.id}: {one_line(drop.reason, _WIDTH)}", "yellow") for drop in decision.drop
    ]
    if decision.decision == "done" and not decision.message:
        lines.append(("  the finish is asked for", ""))
    elif decision.decision != "execute":
        lines.append(
            (f"  manager says {decision.decision}: {one_line(decision.message, _WIDTH)}".rstrip(": "), "")
        )
    if work := decision.work:
        lines.append((f"  contract for {listing(work.requirements)}: {one_line(work.task, _WIDTH)}", ""))
    return lines


def _check(result: CheckResult) -> Line:
    owner = f"check of {result.requirement}" if result.requirement else "your check"
    return f"  {owner}: {result.headline()}", "green" if result.passed else "yellow"


def _audit(event: e.Audited) -> list[Line]:
    audit = event.audit
    lines = [
        (
            f"  auditor: {one_line(f'{v.id} {v.status}: {v.evidence}', _WIDTH)}",
            "green" if v.status == "met" else "red",
        )
        for v in audit.verdicts
    ]
    lines += [
        (f"  auditor: {one_line(f'{r.id} {r.status}: {r.evidence}', _WIDTH)}", "") for r in audit.doubts
    ]
    return [
        *lines,
        (f"  auditor: integrity {audit.integrity}, goal {'met' if audit.goal_met else 'not met yet'}", ""),
    ]
