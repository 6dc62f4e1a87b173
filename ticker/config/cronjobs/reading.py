"""What one CronJob restarts, and when. It never guesses: whatever is in doubt raises Unsure."""

import itertools
import re
from datetime import UTC
from typing import NamedTuple

from ticker.config.cronjobs.job_types import Container, CronJob
from ticker.config.cronjobs.kubectl import LISTED, Kubectl, Target
from ticker.config.cronjobs.shell import LONGEST, UNKNOWN, Shell, check_variable, known
from ticker.config.cronjobs.words import Unsure
from ticker.core.values.cron import parse_cron
from ticker.core.values.durations import HOUR, format_duration
from ticker.core.values.instants import format_instant
from ticker.core.values.text import Invalid, quote

_CREDENTIALS = re.compile(r"/\.kube(/|$)|/secrets/kubernetes\.io")


class Reading(NamedTuple):
    """A CronJob in ticker's terms."""

    schedule: dict[str, str]
    """The schedule, as policy keys."""
    waves: list[list[Target]]
    notes: list[str]
    """How ticker's restarts will differ from the CronJob's."""


def may_restart(job: CronJob) -> bool:
    """Whether the CronJob might restart anything. In doubt it says yes, so that the CronJob is listed."""
    pod, texts = job.spec.job_template.spec.template.spec, [job.metadata.name]
    for each in (*pod.init_containers, *pod.containers):
        texts += [*each.command, *each.args, *(variable.value for variable in each.env)]
    return any(re.search("restart|rollout", text, re.IGNORECASE) for text in texts)


def read_cronjob(job: CronJob) -> Reading:
    spec, kubectl = job.spec.job_template.spec, Kubectl()
    pod, namespace = spec.template.spec, job.metadata.namespace
    if job.spec.suspend or spec.suspend:
        raise Unsure("is suspended, and a suspended Flipper would hold its targets' other restarts too")
    if len(pod.containers) != 1 or any(each.restart_policy or each.lifecycle for each in pod.init_containers):
        raise Unsure("does not run exactly one container at a time")
    if (spec.completions, spec.parallelism) != (1, 1):
        raise Unsure("does not run its pod exactly once")
    for container in (*pod.init_containers, *pod.containers):
        variables = _variables(container, namespace)
        Shell(kubectl, variables, namespace).start([_expand(word, variables) for word in _command(container)])
    _check_order(kubectl.waves)
    schedule, notes = _schedule(job)
    return Reading(schedule, kubectl.waves, notes + kubectl.notes)


def _command(container: Container) -> list[str]:
    if container.lifecycle:
        raise Unsure("has lifecycle hooks")
    if any(_CREDENTIALS.search(mount.mount_path) for mount in container.volume_mounts):
        raise Unsure("mounts credentials of its own, so it may mean another cluster")
    if container.command:
        return container.command + container.args
    # An image named kubectl, given kubectl's own arguments, works only if that is its entry point.
    if re.fullmatch(r"(.*/)?kubectl([:@][^/]*)?", container.image) and re.match("-|rollout$", [*container.args, ""][0]):
        return ["kubectl", *container.args]
    raise Unsure("has no command, so what runs depends on its image's entry point")


def _variables(container: Container, namespace: str) -> dict[str, str]:
    if container.env_from:
        raise Unsure("has envFrom, which may set any variable, even KUBECONFIG")
    variables: dict[str, str] = {}
    for each in container.env:
        check_variable(each.name)
        if each.value_from is None:
            variables[each.name] = _expand(each.value, variables)
        elif each.value_from.field_ref.field_path == "metadata.namespace":
            variables[each.name] = namespace
        else:
            variables[each.name] = f"{UNKNOWN}${each.name}{UNKNOWN}"
    return variables


def _expand(text: str, variables: dict[str, str]) -> str:
    """As the kubelet does, before any shell: `$(NAME)` if the container sets that, and `$$` for a dollar."""
    if UNKNOWN in text or LISTED in text:
        raise Unsure("has control characters in its command")
    pieces, length = re.split(r"(\$\$|\$\([\w.-]+\))", text), len(text)
    for number, piece in list(enumerate(pieces))[1::2]:
        pieces[number] = "$" if piece == "$$" else known(variables.get(piece[2:-1], piece))
        length += len(pieces[number])
    if length > LONGEST:
        raise Unsure("is too long to follow")
    return "".join(pieces)


def _check_order(waves: list[list[Target]]) -> None:
    if not waves:
        raise Unsure("does not run kubectl rollout restart")
    if len(waves) > 1 and len({target.namespace for wave in waves for target in wave}) > 1:
        raise Unsure("orders restarts across namespaces, and waves order them only within one")
    for earlier, later in itertools.combinations(waves, 2):
        if twice := shared_target(earlier, later):
            raise Unsure(f"restarts {twice} twice in one run")


def shared_target(some: list[Target], others: list[Target]) -> Target | None:
    """A target that both lists certainly include."""
    pairs = itertools.product(some, others)
    return next((b if a.covers(b) else a for a, b in pairs if a.covers(b) or b.covers(a)), None)


def _schedule(job: CronJob) -> tuple[dict[str, str], list[str]]:
    text, zone, notes = " ".join(job.spec.schedule.split()), job.spec.time_zone, []
    if prefix := re.match(r"(?:CRON_)?TZ=(\S+) ", text):
        if zone not in ("", prefix[1]):
            raise Unsure("names two time zones")
        text, zone = text[prefix.end() :], prefix[1]
    if text.startswith("@every"):
        raise Unsure(f"has the schedule {quote(text)}; the nearest is an interval, which counts from the last rollout")
    try:
        cron = parse_cron(text)
    except Invalid as error:
        raise Unsure(f"has the schedule {quote(text)}: {error}") from None
    if not zone:
        last = job.status.last_schedule_time.timestamp() if job.status.last_schedule_time else None
        if last is not None and cron.next_after(last - 1, UTC) != last:
            raise Unsure(f"has no timeZone, and its last run, at {format_instant(last)}, does not fit UTC; set one")
        fits = "Check that this is UTC." if last is None else "Its last run fits UTC."
        notes.append(f"It has no timeZone, so it goes by the zone of kube-controller-manager. {fits}")
    schedule = {"cron": text, "timezone": zone or "UTC"}
    if (seconds := job.spec.starting_deadline_seconds) is None:
        # The deadline is not set to never, or a held restart of 03:00 could start at 14:00, unlike the CronJob's.
        notes.append("It has no deadline, so the config's startingDeadline applies, which is 1h unless that sets one.")
        return schedule, notes
    if not 0 < seconds < 2**31:
        raise Unsure(f"has a startingDeadlineSeconds of {seconds}")
    if seconds < HOUR:
        notes.append("Its deadline now also limits how long a restart may wait or be held, so consider a longer one.")
    return schedule | {"startingDeadline": format_duration(seconds)}, notes
