"""CronJobs, and the workloads that they may restart, from manifests."""

import io
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from ticker.cli import files
from ticker.cli.flags import Where
from ticker.cli.linter.checked import Checked
from ticker.cli.output.terminal import warn
from ticker.config import manifests
from ticker.config.cronjobs.job_types import CRON_JOBS, CronJob
from ticker.config.streams import MAX_MANIFEST_BYTES, text_of
from ticker.core.objects.workload import Workload
from ticker.core.policy.settings import Settings
from ticker.core.values.text import count
from ticker.core.views.plan import as_healthy
from ticker.kube.errors import Trouble


def read_cronjobs(where: Where, paths: Sequence[Path]) -> tuple[list[CronJob], Settings, list[Workload]]:
    """The CronJobs, the settings, and all workloads as if healthy. It refuses whatever `check` refuses."""
    jobs = [job for path in files.expand(paths, _pass_over) for job in _cronjobs_in(path, path in paths)]
    for job in jobs:
        job.metadata.namespace = job.metadata.namespace or where.namespace or "default"
    checked = Checked(where, paths)
    if checked.findings.errors:
        # Without errors the warnings are not shown, since they ignore the Flippers that are being made.
        checked.findings.tell()
        raise Trouble(f"nothing is imported, because the files have {count(checked.findings.errors, 'error')}")
    workloads = {each.workload.uid: each.workload for each in checked.found.workloads if each.workload.kind.inspect}
    return jobs, checked.resolver.settings, [as_healthy(workload) for workload in workloads.values()]


def _pass_over(path: Path, why: str) -> None:
    warn(f"{path} is passed over: {why}")


def _cronjobs_in(path: Path, named: bool) -> Iterator[CronJob]:
    data = files.read(path, MAX_MANIFEST_BYTES)
    if str(path) == "-":
        sys.stdin = io.TextIOWrapper(io.BytesIO(data))  # It is read again, for the workloads.
    with files.naming(path):
        if CRON_JOBS.kind not in text_of(data):
            return
        if not named and files.is_chart_template(path):
            return _pass_over(path, files.CHART_TEMPLATE)
        for document in manifests.read_objects(data):
            if document["kind"] == CRON_JOBS.kind and str(document["apiVersion"]).startswith("batch/"):
                yield manifests.shaped(document, CronJob)
