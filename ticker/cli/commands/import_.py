"""`ticker import cronjobs`. Only Flippers go to standard output, so that it can be applied as it is."""

import time
from collections.abc import Sequence
from pathlib import Path

from ticker.cli.cluster.session import Session, connect
from ticker.cli.cluster.snapshots import load_snapshots
from ticker.cli.flags import Where
from ticker.cli.linter.cronjobs import read_cronjobs
from ticker.cli.output.terminal import note, print_lines, warn
from ticker.config.cronjobs.drafts import Imported, import_cronjobs
from ticker.config.cronjobs.job_types import CRON_JOBS, CronJob
from ticker.config.cronjobs.outlook import Outlook, holds
from ticker.core.objects.kinds import DEFAULT_KIND, KINDS
from ticker.core.policy.settings import Config
from ticker.core.values.text import count
from ticker.core.views.status import snapshots
from ticker.kube.errors import ApiError, NoSettings, Trouble


def main(where: Where, what: str, files: Sequence[Path]) -> int:
    imported, warnings = _from_files(where, files) if files else connect(where, _from_cluster)
    if imported.drafts:
        print_lines(draft.to_yaml().rstrip("\n") for draft in imported.drafts)
    for line in dict.fromkeys(warnings):
        warn(line)
    for origin, why in imported.left_out.items():
        note(f"CronJob {origin} is not imported: it {why}")
    done = len({draft.origin for draft in imported.drafts})
    others = f"; {imported.unrelated:,} more made no mention of a restart" if imported.unrelated else ""
    if not (done or imported.left_out):
        hint = "" if files or where.all_namespaces else "; is -n right?"
        raise Trouble(f"found {count(imported.unrelated, 'CronJob')}, and none that restarts anything{hint}")
    total = count(done + len(imported.left_out), "CronJob")
    note(f"Made {count(len(imported.drafts), 'Flipper')} from {done:,} of {total}{others}. Nothing was changed.")
    return int(bool(imported.left_out))


def _from_files(where: Where, files: Sequence[Path]) -> tuple[Imported, list[str]]:
    jobs, settings, workloads = read_cronjobs(where, files)
    imported, now = import_cronjobs(jobs, settings.config), time.time()
    outlook = Outlook(imported.drafts, settings, workloads, "in these files")
    kinds = sorted({target.kind for draft in imported.drafts for target in draft.targets} - {DEFAULT_KIND.name})
    unwatched = [f"{kind}s are restarted only if the chart's kinds, or --kind, has them" for kind in kinds]
    loaded = snapshots(outlook.settings, outlook.opted_in, (), now).values()
    return imported, [*outlook.warnings, *holds(loaded, outlook.targets, now), *unwatched]


async def _from_cluster(session: Session) -> tuple[Imported, list[str]]:
    listed = await session.api.list(CRON_JOBS.path(session.namespace), CronJob)
    jobs = [job for job in listed if not job.metadata.deletion_timestamp]
    imported = import_cronjobs(jobs, Config())
    if session.namespace and any(draft.namespace != session.namespace for draft in imported.drafts):
        session.namespace = None
    try:
        await session.load_settings()
        settings = session.settings()
        imported = import_cronjobs(jobs, settings.config)
        targeted = {target.kind for draft in imported.drafts for target in draft.targets}
        kinds = [kind for kind in KINDS if kind.name in targeted]
        workloads = [each for kind in kinds for each in await session.listed(kind, session.namespace, "")]
        outlook = Outlook(imported.drafts, settings, workloads, "in the cluster")
        session.resolver = outlook.resolver
        loaded = await load_snapshots(session, outlook.settings, outlook.opted_in, ahead=True)
    except (ApiError, NoSettings) as error:
        return imported, [f"cannot tell whether ticker would hold the targets or leave them out: {error}"]
    session.warn_unattended(outlook.targets)
    return imported, [*outlook.warnings, *holds(loaded, outlook.targets, time.time())]
