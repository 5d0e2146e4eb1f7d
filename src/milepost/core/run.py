"""A run's whole state. It is what replaying the journal gives, and only `apply` changes it."""

from typing import Literal

from msgspec import Struct, field, structs

from milepost.core.doubts import Doubt, Proof
from milepost.core.endings import Cause, RunStatus
from milepost.core.errors import RefusedError
from milepost.core.evidence import Basis, CheckResult
from milepost.core.ledger import Ledger, Requirement
from milepost.core.limits import Limits
from milepost.core.losses import Loss
from milepost.core.position import Position
from milepost.core.replies import Contract, Interface
from milepost.core.roles import Role
from milepost.core.runbook import Practice
from milepost.core.settings import RoleSettings, Settings
from milepost.core.test_results import Comparison
from milepost.core.usage import Spend

SETBACKS_BEFORE_STRONGER = 2
Stage = Literal["prepare", "begin", "plan", "execute", "check", "audit", "finish"]


class Note(Struct, omit_defaults=True):
    text: str
    by: str = "person"
    question: str = ""
    """What was being asked when the note came."""
    delivered: int | None = None
    """The round in which it first reached the manager, or the executor of a solo run."""


class Session(Struct, frozen=True):
    role: Role
    number: int
    began: float


class Held(Struct, frozen=True):
    """The work as the last verified round left it."""

    snapshot: str = ""
    checks: list[CheckResult] = []


class Round(Struct, omit_defaults=True):
    """The round under way."""

    contract: Contract | None = None
    report: str = ""
    faulted: bool = False
    results: list[CheckResult] = []
    """Of the requirements' own checks."""
    findings: list[str] = []
    """What went wrong so far."""
    claimed: bool = False
    """The manager asked for the finish, or for the end of the phase."""
    move: str | None = None
    hang: str = ""
    """How the desktop stopped responding, if it did."""
    blocked: str = ""
    """Why a solo executor gave up."""
    asked: bool = False
    """It has put a question instead."""
    checked_again: bool = False
    counted: bool = False
    """Its task, in a solo run, has been judged."""
    offered: list[Contract] = []
    """By the manager, and not yet handed to children."""
    child: int = 0
    """The one whose work this round takes in."""
    merged: str = ""
    """The snapshot with that work."""
    held_before: Held | None = None
    """Once the round is verified, in case its commit is refused."""
    context: str = ""
    """Of an executor that its provider stopped, and that can go on from there."""

    def failure(self, *more: str) -> str:
        return "\n".join([*([self.report] if self.faulted else []), *self.findings, *more])


class GoalAudit(Struct, omit_defaults=True):
    """What the last audit said of the goal as a whole, and what it had been shown."""

    met: bool
    basis: Basis
    notes: int
    amendments: int
    round: int
    summary: str = ""
    answer: str = ""
    caveats: list[str] = []


class Files(Struct, omit_defaults=True):
    """Snapshots that matter later, and who wrote which path."""

    start: str = ""
    audited: str = ""
    """The last that an auditor found clean. The next one is shown all changes since."""
    created: list[str] = []
    """Output that the checks created."""
    rewritten: list[str] = []
    """Output that was there before the checks wrote it."""
    reclaimed: list[str] = []
    """Paths that the checks created, and that someone else has written since."""
    scratch: list[str] = []
    """Ignored files that a protected pattern covers by chance. The tests may write them."""
    private: list[str] = []
    """The person's ignored files and folders, which no snapshot takes unless a pattern names them."""
    unfrozen: list[str] = []
    """Files that agents added under protected paths, and may go on editing."""
    personal: list[str] = []
    """Paths changed by someone other than the agents."""
    originals: dict[str, str] = {}
    """Paths whose version in a later snapshot counts as the start's, since no agent wrote it."""


class Gauge(Struct, frozen=True, array_like=True):
    """A number in a check's output, and the ways in which it has moved."""

    value: float
    rose: bool = False
    fell: bool = False


class Saving(Struct):
    number: int
    """The `seq` of its event."""
    round: int
    snapshot: str
    paths: list[str]
    reason: str


class Denial(Struct, frozen=True):
    """A call that an agent was refused permission for."""

    role: Role
    call: str
    rounds: tuple[int, ...]
    """The latest in which it was tried."""


class PinnedPlan(Struct, omit_defaults=True):
    source: str
    """The file that the user named. Like `path`, it is relative if it lies in the workspace."""
    path: str
    """The file in which boxes are ticked. In a worktree that has the plan, it is the worktree's."""
    text: str
    """A blob."""
    source_digest: str
    digest: str = ""
    """Of `path`, as Milepost last saw it."""
    left_out: list[str] = []
    """The optional tasks."""


class Commit(Struct, frozen=True):
    round: int
    id: str
    subject: str
    """Empty if there was nothing left to commit."""
    requirements: list[str]
    snapshot: str
    seq: int


class Child(Struct, frozen=True):
    """A run that carries out one contract in a lane: a copy of the workspace."""

    contract: Contract
    lane: int
    charged: int = 0
    """The last of its events whose spend has been counted."""


class Run(Struct, kw_only=True):
    id: str = ""
    goal: str = ""
    workspace: str = ""
    directory: str = ""
    branch: str | None = None
    settings: Settings = field(default_factory=Settings)
    limits: Limits = field(default_factory=Limits)
    started: float = 0.0
    guided: bool = False
    owner: str = ""
    """The agent session that a guided run holds."""
    position: Position | None = None
    practices: list[Practice] = []
    parent: str = ""
    """For a child, the run that it works for."""

    seq: int = 0
    updated: float = 0.0
    status: RunStatus = "running"
    cause: Cause | None = None
    reason: str = ""
    pause: Literal["soon", "now"] | None = None
    warnings: list[str] = []
    passing_warnings: dict[str, str] = {}
    """Those that last only until a check passes, with that check."""

    stage: Stage = "prepare"
    rounds: int = 0
    round: Round = field(default_factory=Round)
    session: Session | None = None
    """The one under way."""
    cut: Session | None = None
    """The session of this round that was cut short, if it is the last."""
    executing: bool = False
    """An executor has started, and what it changed has not been looked at yet."""
    failure: str = ""
    faults: int = 0
    """Rounds in a row that an agent's fault spoilt."""

    setbacks: int = 0
    """Rounds in a row whose work did not hold."""
    denials: int = 0
    """Executors in a row that were refused a call."""
    denied: list[Denial] = []
    inputs: dict[str, str] = {}
    """As `InputsPinned` gave them."""
    fallen: list[Role] = []
    edits: int = 0
    """How many executors have changed files."""
    gauges: dict[str, Gauge] = {}
    advances: int = 0
    """How often a gauge has moved on in its one direction."""
    signatures: list[int] = []
    """Of the run as the latest rounds left it."""
    stalls: int = 0
    verified_rounds: list[int] = []
    used_gui: bool = False

    plan: PinnedPlan | None = None
    approved: bool = False
    contract: Contract | None = None
    """The last, even once its round has ended."""
    sent_back: bool = False
    """A merge or a commit has failed, and its contract goes to an executor again."""
    conflicts: list[str] = []
    set_aside: list[str] = []
    """Blocked requirements whose work is out of the way of the others."""
    held: Held = field(default_factory=Held)
    commits: list[Commit] = []
    children: dict[int, Child] = {}
    forks: int = 0

    ledger: Ledger = field(default_factory=Ledger)
    notes: list[Note] = []
    follow_up: int = 0
    """The `seq` of the note that reopened a finished solo run, until an executor changes a file."""
    question: str = ""
    audit: GoalAudit | None = None
    checks: list[CheckResult] = []
    """The last results of the user's checks, which saw `checked`."""
    checked: Basis | None = None

    baseline: list[CheckResult] | None = None
    """Their results at the start. None until those are known."""
    tests: Comparison | None = None
    flaky: list[str] = []
    proof: Proof | None = None
    doubts: list[Doubt] = []
    doubts_raised: int = 0
    basis: Basis = field(default_factory=Basis)
    files: Files = field(default_factory=Files)
    savings: list[Saving] = []
    losses: list[Loss] = []

    seconds: float = 0.0
    spend: Spend = field(default_factory=Spend)
    spend_by_role: dict[Role, Spend] = {}

    @property
    def place(self) -> Position:
        """The position of a run that is known to follow a runbook."""
        if self.position is None:
            raise RefusedError(
                f"Run {self.id} follows no runbook. Start one that does: milepost start RUNBOOK"
            )
        return self.position

    def practices_here(self) -> list[Practice]:
        state = self.position.state if self.position else None
        return [practice for practice in self.practices if practice.state in (None, state)]

    @property
    def interface(self) -> Interface:
        """That of the round under way."""
        return self.round.contract.interface if self.round.contract else "cli"

    def acting(self, role: Role) -> RoleSettings:
        """Who holds the role's next session."""
        own = self._chosen(role)
        return (self.settings.fallback(own) or own) if role in self.fallen else own

    def _chosen(self, role: Role) -> RoleSettings:
        settings = self.settings
        if settings.gui and self.interface == "gui":
            own = settings.gui.roles.get(role, settings.roles[role])
            if own != settings.roles[role]:  # The stronger model was named for another agent.
                return own
        if role == "executor" and settings.stronger_model and self.setbacks >= SETBACKS_BEFORE_STRONGER:
            return structs.replace(settings.roles[role], model=settings.stronger_model)
        return settings.roles[role]

    def time_left(self, now: float) -> float:
        ticking = now - self.updated if self.guided and self.status == "running" else 0.0
        return self.limits.max_time - self.seconds - ticking

    @property
    def counted_cost(self) -> float:
        """What is held against the cost limit."""
        uncounted = 0.0 if self.settings.limits_notional else self.spend.notional_usd
        return round(self.spend.cost_usd - uncounted, 9)

    @property
    def is_cost_limited(self) -> bool:
        """False while there is a cost, and none of it is held against the limit."""
        return self.counted_cost > 0 or not self.spend.cost_usd

    @property
    def cost_left(self) -> float:
        return self.limits.max_cost - self.counted_cost

    def limit_reached(self) -> str | None:
        """Why no further session may start, if that is so."""
        return self.limits.reached(self.seconds, structs.replace(self.spend, cost_usd=self.counted_cost))

    def deliver(self, seen: int) -> None:
        for note in self.notes[:seen]:
            note.delivered = self.rounds if note.delivered is None else note.delivered

    def contracted(self) -> list[Requirement]:
        names = self.round.contract.requirements if self.round.contract else []
        return [self.ledger.requirements[name] for name in dict.fromkeys(names)]

    def with_children(self) -> set[str]:
        return {name for child in self.children.values() for name in child.contract.requirements}

    def stale(self) -> list[Requirement]:
        """In a solo run, nothing but a task's own check could renew its evidence."""
        return [entry for entry in self.ledger.stale(self.basis) if entry.provable or not self.settings.solo]

    @property
    def awaits_approval(self) -> bool:
        return self.settings.approve_plan and not self.approved

    @property
    def checks_fresh(self) -> bool:
        return not self.settings.check or (
            self.checked is not None and self.checked.epoch == self.basis.epoch
        )

    @property
    def proof_fresh(self) -> bool:
        if not (
            self.settings.check or self.settings.verifying or self.branch or self.follow_up or self.proof
        ):
            return True
        return self.proof is not None and self.proof.epoch == self.basis.epoch

    def unsettled_doubts(self) -> list[Doubt]:
        return [doubt for doubt in self.doubts if not doubt.settled]

    def holding_doubts(self) -> list[Doubt]:
        """A branch that fails in a fresh clone, or an idle follow-up, holds any run. Others a guarded one."""
        always = ("branch", "follow-up")
        return [doubt for doubt in self.unsettled_doubts() if self.settings.guarded or doubt.kind in always]

    def doubts_in_the_way(self) -> list[Doubt]:
        return self.holding_doubts() if self.proof_fresh else []

    @property
    def audit_fresh(self) -> bool:
        if self.audit is None:
            return False
        seen = (self.audit.basis.epoch, self.audit.notes, self.audit.amendments)
        return seen == (self.basis.epoch, len(self.notes), len(self.ledger.amendments))
