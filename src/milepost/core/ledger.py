"""The ledger: requirements, their evidence, and audited facts. An executor's words never reach it."""

from typing import Literal

from msgspec import Struct

from milepost.core.evidence import Basis, Evidence
from milepost.core.replies import Decision, Entry, Fact, ReplyError
from milepost.core.text import listing, one_line

MAX_OPEN = 1_000
MAX_FACTS = 200
RequirementStatus = Literal["pending", "verified", "blocked", "untrusted"]


class Requirement(Struct, omit_defaults=True):
    id: str
    text: str
    check: str = ""
    depends_on: list[str] = []
    status: RequirementStatus = "pending"
    wording: int = 0
    """Rises when the text or the check changes."""
    evidence: Evidence | None = None
    before: str = ""
    """The snapshot from before any work on it."""
    vacuous: bool | None = None
    """Whether its check passes there too. None until that is known."""
    verified_in: int = 0
    planned: bool = False
    """It is a task of the user's plan."""

    @property
    def reworded(self) -> bool:
        return self.evidence is not None and self.evidence.wording != self.wording

    @property
    def provable(self) -> bool:
        """Whether rerunning its check is enough to refresh it. That run finds out `vacuous` if need be."""
        return bool(self.check) and not self.reworded and not self.vacuous

    @property
    def fresh_in(self) -> int | None:
        """The one epoch in which its evidence is fresh."""
        if self.status != "verified" or self.evidence is None or self.reworded:
            return None
        return self.evidence.basis.epoch

    def fresh(self, basis: Basis) -> bool:
        return self.fresh_in == basis.epoch

    def fail(self, evidence: Evidence, blocked: bool = False) -> None:
        self.evidence = evidence
        if self.status in ("verified", "untrusted"):
            self.status = "untrusted"
        else:
            self.status = "blocked" if blocked else "pending"


class Dropped(Struct, frozen=True):
    id: str
    text: str
    reason: str


class Ledger(Struct, omit_defaults=True):
    requirements: dict[str, Requirement] = {}
    facts: dict[str, Fact] = {}
    """The newest last."""
    amendments: list[str] = []
    """Every drop and rewording, with its reason, for the auditor and the report."""
    dropped: dict[str, Dropped] = {}
    """What the manager has dropped and not taken up again."""

    def open(self) -> list[Requirement]:
        return [entry for entry in self.requirements.values() if entry.status != "verified"]

    def verified(self) -> list[Requirement]:
        return [entry for entry in self.requirements.values() if entry.status == "verified"]

    def stale(self, basis: Basis) -> list[Requirement]:
        return [entry for entry in self.verified() if not entry.fresh(basis)]

    def amend(self, decision: Decision, plan_is_fixed: bool = True) -> None:
        for drop in decision.drop:
            if dropped := self.requirements.pop(drop.id, None):
                self.amendments.append(f'{drop.id} ("{dropped.text}") was dropped. Reason: {drop.reason}')
                self.dropped[drop.id] = Dropped(drop.id, dropped.text, drop.reason)
                for other in self.requirements.values():
                    other.depends_on = [name for name in other.depends_on if name != drop.id]
        for entry in decision.requirements:
            if (known := self.requirements.get(entry.id)) and known.planned and plan_is_fixed:
                known.check = known.check or (entry.check or "").strip()
            elif known:
                self._reword(entry, entry.reason or decision.message or "none given")
            else:
                self.dropped.pop(entry.id, None)
                check = (entry.check or "").strip()
                self.requirements[entry.id] = Requirement(entry.id, entry.text, check, entry.depends_on or [])

    def _reword(self, entry: Entry, reason: str) -> None:
        known = self.requirements[entry.id]
        check = known.check if entry.check is None else entry.check.strip()
        changes = []
        if entry.text != known.text:
            changes.append(f'was reworded from "{known.text}" to "{entry.text}"')
        if known.check and check != known.check:
            changes.append(
                f"had its check `{known.check}` " + (f"replaced by `{check}`" if check else "removed")
            )
        if changes:
            self.amendments.append(f"{entry.id} {' and '.join(changes)}. Reason: {reason}")
        if check != known.check:
            known.vacuous = None
        if (entry.text, check) != (known.text, known.check):
            known.text, known.check, known.wording = entry.text, check, known.wording + 1
        if entry.depends_on is not None:
            known.depends_on = entry.depends_on

    def learn(self, fact: Fact) -> None:
        self.facts.pop(fact.id, None)
        self.facts[fact.id] = Fact(fact.id, one_line(fact.text, 600), fact.status)
        if len(self.facts) > MAX_FACTS:
            del self.facts[next(iter(self.facts))]

    def validate(self, decision: Decision, plan_is_fixed: bool = True) -> None:
        """Raise ReplyError unless the decision can be applied to this ledger."""
        if decision.decision == "execute" and decision.contract is None:
            raise ReplyError('"execute" needs a "contract"')
        if decision.decision == "ask" and not decision.message.strip():
            raise ReplyError('"ask" needs the question in "message"')
        self._validate_entries(decision)
        planned = {entry.id for entry in self.requirements.values() if entry.planned}
        if plan_is_fixed and (tasks := [drop.id for drop in decision.drop if drop.id in planned]):
            raise ReplyError(f"only the user can drop {listing(tasks)}, by editing their plan")
        graph = self._graph_after(decision)
        verified = {entry.id for entry in self.verified()} - {drop.id for drop in decision.drop}
        if len(graph) - len(verified | planned) > MAX_OPEN:
            raise ReplyError(f"at most {MAX_OPEN:,} requirements may be open at once")
        for contract in [decision.work, *decision.contracts] if decision.work else []:
            _known(wanted := contract.requirements, graph, "the contract")
            for name in wanted:
                if waiting := [
                    other for other in graph[name] if other not in verified and other not in wanted
                ]:
                    raise ReplyError(f"{name} depends on {listing(waiting)}: verify or include that first")

    def _validate_entries(self, decision: Decision) -> None:
        names = [entry.id for entry in decision.requirements]
        if len(set(names)) < len(names):
            raise ReplyError('"requirements" has the same id twice')
        _known([drop.id for drop in decision.drop], self.requirements, '"drop"')
        for entry in decision.requirements:
            known = self.requirements.get(entry.id)
            replaces = (
                known and known.check and entry.check is not None and entry.check.strip() != known.check
            )
            if replaces and not (entry.reason or decision.message).strip():
                raise ReplyError(
                    f'replacing or removing the check of {entry.id} needs a "reason" in its entry'
                )

    def _graph_after(self, decision: Decision) -> dict[str, list[str]]:
        dropped = {drop.id for drop in decision.drop}
        graph = {
            name: [other for other in entry.depends_on if other not in dropped]
            for name, entry in self.requirements.items()
            if name not in dropped
        }
        for entry in decision.requirements:
            graph[entry.id] = graph.get(entry.id, []) if entry.depends_on is None else entry.depends_on
        for entry in decision.requirements:
            _known(graph[entry.id], graph, f'"depends_on" of {entry.id}')
        if any(entry.depends_on for entry in decision.requirements):
            from graphlib import CycleError, TopologicalSorter

            try:
                TopologicalSorter(graph).prepare()
            except CycleError as error:
                raise ReplyError(f"the dependencies form a circle: {listing(error.args[1])}") from None
        return graph


def _known(names: list[str], known: dict[str, Requirement] | dict[str, list[str]], place: str) -> None:
    if unknown := [name for name in names if name not in known]:
        raise ReplyError(f"{place} names {listing(unknown)}, which is not in the ledger")
