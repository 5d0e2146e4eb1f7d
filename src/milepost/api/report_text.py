"""The report's sections, in words. The Markdown and the HTML report both show these."""

from typing import TYPE_CHECKING, Any

from milepost.core import denials
from milepost.core.doubts import Doubt
from milepost.core.events import Moved
from milepost.core.evidence import CheckResult
from milepost.core.ledger import Requirement
from milepost.core.losses import losses_text
from milepost.core.quantities import duration_text
from milepost.core.run import Saving
from milepost.core.status import MARKS
from milepost.core.text import bullets, count, listing, one_line, title_of
from milepost.core.usage import Spend

if TYPE_CHECKING:
    from milepost.api.report import Report

Section = str | list[str]
"""A text, or the items of a list."""
_FILES_SHOWN = 60
_MOVES_SHOWN = 30
_UNTRIED_SHOWN = 30
_ROUNDS_SHOWN = 10
_STALE = "STALE: these results are from before the last session, change or rollback."


def markdown(report: "Report") -> str:
    parts = [
        f"# {report.status.capitalize()}: {title_of(report.goal)}",
        f"{outcome(report)}\n{tally(report)}".strip(),
    ]
    for title, body in sections(report).items():
        parts += [f"## {title}", body if isinstance(body, str) else bullets(body)] if body else []
    return "\n\n".join(parts)


def outcome(report: "Report") -> str:
    """The doubts have a section of their own."""
    lines = report.reason.split("\n")
    return f"{lines[0]}\n{lines[-1]}" if report.cause == "doubt" else report.reason


def tally(report: "Report") -> str:
    by_rounds = report.rounds or not report.moves
    steps = count(report.rounds, "round") if by_rounds else count(len(report.moves), "move")
    return f"Run {report.run}, {steps}, {duration_text(report.seconds)} of work."


def sections(report: "Report") -> dict[str, Section]:
    """What bears most on a merge comes first. An empty one is not shown."""
    return {
        "Yours, and lost while agents worked": _losses(report),
        "Doubts": list(map(_doubt, report.doubts)),
        "The branch": report.delivery,
        "Answer" if report.audited else "The executor's report (not audited)": report.answer,
        "What is missing": report.missing,
        "The last failure": report.failure,
        "Calls that agents were refused permission for": list(map(denials.text, report.denials)),
        "Evidence": report.evidence,
        "The auditor's caveats": report.caveats,
        "Tests": _tests(report),
        "Questions": [
            f"{entry['question']}\nAnswer: {entry['answer'] or 'none yet'}" for entry in report.questions
        ],
        "Requirements": _requirements(report),
        "Rounds that were rejected or undone": _setbacks(report),
        "Optional tasks, left out": listing(report.optional, 50),
        "Commits": [f"{commit.id[:10]} {commit.subject}" for commit in report.commits if commit.subject],
        "Changes to requirements": report.amendments,
        "The auditor's summary": report.summary,
        "The executor's last report (not audited)": report.account,
        "Moves": [_move(move, is_undone) for move, is_undone in latest_moves(report, _MOVES_SHOWN)],
        "Your checks": staleness(report, report.checks) + list(map(_check, report.checks)),
        "Files changed": _files(report.files),
        "Changed outside the diff": report.outside,
        "Saved before being replaced": list(map(_saving, report.saved)),
        "Warnings": report.warnings,
        "Spend": _spend(report.spend) if report.spend["total"].sessions else "",
    }


def _losses(report: "Report") -> str:
    remedy = (
        f"To get it back, and undo the run's work too: milepost rollback 0 --run {report.run}\n"
        f"To get it back and keep the work: milepost rollback --lost --run {report.run}"
    )
    return f"{bullets(losses_text(report.losses))}\n\n{remedy}" if report.losses else ""


def _doubt(doubt: Doubt) -> str:
    who = {"open": "nobody has ruled on it", "accepted": "accepted by a person"}
    ruling = f"\nThe auditor's evidence: {doubt.ruling}" if doubt.ruling else ""
    return f"{doubt.id} ({who.get(doubt.status, f'{doubt.status} by the auditor')}): {doubt.text}{ruling}"


def staleness(report: "Report", results: object) -> list[str]:
    return [_STALE] if results and not report.checks_fresh else []


def latest_moves(report: "Report", most: int) -> list[tuple[Moved, bool]]:
    """Each with whether it was undone."""
    undone = set(report.undone_moves)
    return [(move, place in undone) for place, move in enumerate(report.moves)][-most:]


def _setbacks(report: "Report") -> list[str]:
    lines = [f"Round {each.number} {each.verdict()}" for each in report.setbacks[-_ROUNDS_SHOWN:]]
    earlier = len(report.setbacks) - len(lines)
    return [count(earlier, "earlier round")] * bool(earlier) + lines


def _tests(report: "Report") -> list[str]:
    lines = staleness(report, report.tests) + (report.tests.lines() if report.tests else [])
    lines += [f"Changed tests, or what runs them: {listing(report.judge)}"] if report.judge else []
    flaky = listing([one_line(name, 160) for name in report.flaky])
    return lines + [f"Flaky, with different results on the same files: {flaky}"] * bool(flaky)


def _requirements(report: "Report") -> list[str]:
    """Of a long plan, only the first of the tasks that were never begun."""
    untried = [x.id for x in report.requirements if x.planned and not (x.evidence or x.before)]
    hidden = set(untried[_UNTRIED_SHOWN:])
    shown = [_requirement(x, x.id in report.stale) for x in report.requirements if x.id not in hidden]
    shown += [f"[-] {drop.id} (dropped): {drop.text}" for drop in report.dropped]
    return shown + [f"and {count(len(hidden), 'later task')} of the plan"] * bool(hidden)


def _requirement(entry: Requirement, is_stale: bool) -> str:
    line = f"{MARKS[entry.status]} {entry.id} ({entry.status}{', but stale' * is_stale}): {entry.text}"
    if entry.vacuous:
        line += f"\nIts check `{entry.check}` also passed before the work, so it proves nothing."
    if found := entry.evidence:
        line += f"\nEvidence ({found.kind}, round {found.round}): {found.summary}"
    return line


def _move(move: Moved, is_undone: bool) -> str:
    evidence = [move.rule] if move.rule else [result.headline() for result in move.results]
    return "\n".join([f"{move.source} to {move.to}{' (undone)' * is_undone}", *evidence])


def _check(result: CheckResult) -> str:
    failures = result.tests.failures if result.tests and not result.passed else {}
    named = [one_line(f"{name}: {why}".removesuffix(": "), 240) for name, why in failures.items()]
    tail = [] if result.passed else named or result.excerpt.splitlines()[-8:]
    return "\n    ".join([result.headline(), *tail])


def _files(files: list[dict[str, Any]]) -> str:
    def line(file: dict[str, Any]) -> str:
        remark = (
            ", under a protected path" * file["protected"] + ", edited outside the run" * file["personal"]
        )
        kind = f"renamed from {one_line(old, 300)}" if (old := file.get("renamed_from")) else file["kind"]
        form = {"binary": ", binary", "large": ", too large to compare"}.get(file["form"], "")
        return f"{one_line(file['path'], 300)} ({kind}{form}{remark}){lines_text([file])}"

    files = [file for file in files if "renamed_to" not in file]
    shown = sorted(files, key=lambda file: not file["protected"])[:_FILES_SHOWN]
    rest = [f"and {len(files) - len(shown):,} more: milepost diff"] if len(files) > len(shown) else []
    total = f"\n\n{count(len(files), 'file')}{lines_text(files)}" * (len(files) > 1)
    return bullets([*map(line, shown), *rest]) + total or "None."


def lines_text(files: list[dict[str, Any]]) -> str:
    added, removed = (sum(file[key] or 0 for file in files) for key in ("lines_added", "lines_removed"))
    return f" +{added:,} -{removed:,}" if added or removed else ""


def _saving(saving: Saving) -> str:
    what = f"Round {saving.round}, {saving.reason}: {listing(saving.paths)}"
    return f"{what}\nTo see what was replaced: milepost diff --saved {saving.number}"


def _spend(spend: dict[str, Spend]) -> str:
    rows = [("Role", "Sessions", "Input", "Cached", "Output", "Cost")]
    for role, sums in spend.items():
        tokens = (sums.input_tokens, sums.cached_tokens, sums.output_tokens)
        fresh, cached, output = (sums.tokens_text(amount) for amount in tokens)
        rows.append((role, str(sums.sessions), fresh, cached, output, sums.cost_text()))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [[cell.ljust(width) for cell, width in zip(row, widths, strict=True)] for row in rows]
    lines.insert(1, ["-" * width for width in widths])
    note = "\n\nNotional cost is the list price of what your subscription covers. Nobody is charged for it."
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) + note * bool(spend["total"].notional_usd)
