"""The `audit` check of a guided run: the driven runs' auditor, called in for one move."""

import threading
from collections.abc import Sequence

from milepost.api.settings import load_agents
from milepost.core.errors import InputError
from milepost.core.evidence import CheckResult
from milepost.core.runbook import AuditCheck, describe
from milepost.driven.driver import Driver, Stop
from milepost.driven.phases import audit_checks
from milepost.store.journal import Journal


def audit_alone(journal: Journal, checks: Sequence[AuditCheck]) -> list[CheckResult]:
    run = journal.load()
    try:
        driver = Driver(journal, load_agents(run.settings, run.workspace, journal.folder), threading.Event())
        try:
            return audit_checks(driver, checks)
        finally:
            driver.close()
    except (Stop, InputError) as error:
        return [CheckResult(describe(check), "error", str(error)) for check in checks]
