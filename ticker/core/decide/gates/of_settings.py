"""Gates that go by a workload's settings and the calendar."""

from ticker.core.decide.calendar import freeze_at, window_opens
from ticker.core.decide.case import Case, Why, until_text
from ticker.core.policy import own_settings
from ticker.core.values.durations import NEVER


def invalid(case: Case) -> str:
    if fault := case.workload.pods.unreadable:
        return f"Held until this is fixed: ticker cannot read it: {fault}"
    return case.policy.problem and f"Held until this is fixed: {case.policy.problem}"


def suspended(case: Case) -> Why | str:
    if (until := case.policy.suspend) <= case.now:
        return ""
    source = case.policy.sources["suspend"]
    by, release = ("its label", "Run ticker resume") if source == "label" else (source, "Remove suspend there")
    return Why(f"Suspended{until_text(until)} by {by}. {release} to release it.", until)


def settings_reverted(case: Case) -> str:
    # Under a lock the workload's annotations never applied, so only a lost suspend label matters.
    if not (taken := case.record.taken) or (case.policy.locked_by and own_settings.SUSPENSION not in taken):
        return ""
    return (
        f"A kubectl rollout undo or replace changed its own settings. Before, it had {taken}. "
        "Write them again, or run ticker resume to go on without them."
    )


def frozen(case: Case) -> Why | str:
    if not (freeze := freeze_at(case.policy, case.now)):
        return ""
    release = " Run ticker unfreeze to release it." if freeze.until == NEVER else ""
    return Why(f"Frozen{until_text(freeze.until)}: {freeze.reason}.{release}", freeze.until)


def outside_window(case: Case) -> Why | str:
    if (opens := window_opens(case, case.now)) <= case.now:
        return ""
    return Why(f"Outside its windows ({case.policy.windows}, {case.policy.timezone}){until_text(opens)}.", opens)
