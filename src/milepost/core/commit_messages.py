"""The message of a commit for a verified contract."""

import re
import textwrap
from collections.abc import Sequence

from milepost.core.ledger import Requirement
from milepost.core.plan import without_remark
from milepost.core.run import Run
from milepost.core.text import one_line, printable, title_of

_SUBJECT, _BODY_LINES = 72, 30
_CONVENTIONAL = r"[a-z]+(?:\([^)]*\))?!?: "
_KINDS = {
    "fix": "fix|repair|correct",
    "test": "test|cover",
    "docs": "doc",
    "refactor": "refactor|rename|extract",
}


def round_trailer(run_id: str, number: int | str = "") -> str:
    """By this, a commit is known for the run's own even if a crash kept it out of the journal."""
    return f"Milepost-Run: {run_id} round {number}"


def message(run: Run, entries: Sequence[Requirement], recent_subjects: Sequence[str]) -> str:
    """The executor's own subject and body, if its report has them. The evidence is never its to state."""
    proposed = re.split(r"(?m)^[ \t*`>]*Commit:[ \t*`]*(?=\S)", run.round.report)[1:]
    subject, _, body = proposed[-1].partition("\n") if proposed else ("", "", "")
    lines = [x for x in body.partition("\n{")[0].splitlines() if not x.startswith(("Milepost-", "```"))]
    wording = entries[0].text if len(entries) == 1 and entries[0].planned else title_of(run.goal, 200)
    if not run.plan and (run.commits or run.ledger.open()) and entries:  # The goal is more than this.
        wording = run.contract.task if run.contract else entries[0].text
    if not entries and run.commits:
        wording = f"Finish: {wording}"
    subject = _shortened(subject.strip(" `*")) or _shortened(
        _in_style(title_of(wording, 200), recent_subjects)
    )
    asked = [_wrapped(entry.text) for entry in entries] or [_wrapped(run.goal)]
    asked = [text for text in asked if without_remark(text).rstrip(".") != subject]
    trailers = [f"Milepost-Task: {entry.id}" for entry in entries]
    trailers += [f"Milepost-Evidence: {one_line(text, 300)}" for text in _evidence(run, entries)]
    parts = [
        subject,
        "\n".join(lines[:_BODY_LINES]).strip() or "\n\n".join(asked),
        "\n".join([*trailers, round_trailer(run.id, run.rounds)]),
    ]
    return printable("\n\n".join(filter(None, parts))) + "\n"


def _evidence(run: Run, entries: Sequence[Requirement]) -> list[str]:
    found = [f"{entry.evidence.kind}: {entry.evidence.summary}" for entry in entries if entry.evidence]
    return found + [result.headline() for result in run.checks] + (run.tests.lines()[:1] if run.tests else [])


def _in_style(title: str, subjects: Sequence[str]) -> str:
    def is_usual(pattern: str) -> bool:
        return 2 * sum(bool(re.match(pattern, subject)) for subject in subjects) > len(subjects)

    title = without_remark(title).rstrip(".")
    lower = title[0].lower() + title[1:] if re.match(r"[A-Z][a-z]*\b", title) else title
    if is_usual(_CONVENTIONAL) and not re.match(_CONVENTIONAL, title):
        kind = next((kind for kind, words in _KINDS.items() if re.match(words, lower)), "feat")
        return f"{kind}: {lower}"
    return lower if is_usual("[a-z]") else title


def _shortened(subject: str) -> str:
    short = textwrap.shorten(subject[:500], _SUBJECT, placeholder="…")
    return short if len(short) > 20 else one_line(subject, _SUBJECT)  # Some scripts have no spaces.


def _wrapped(text: str) -> str:
    lines = [textwrap.fill(line, _SUBJECT) for line in text.lstrip("# ")[:2_000].splitlines()]
    return "\n".join(lines[:_BODY_LINES])
