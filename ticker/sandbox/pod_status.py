"""A pod's status, shaped as a kubelet writes it."""

from datetime import UTC, datetime
from enum import Enum

from ticker.sandbox.client import Json

_NEVER_RAN = {"exitCode": 137, "reason": "ContainerStatusUnknown"}


class Fault(Enum):
    """Why a pod's containers do not run. The value is the reason that they wait with."""

    BAD_IMAGE = "ImagePullBackOff"
    CRASH = "CrashLoopBackOff"


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def fault_shown(pod: Json) -> Fault | None:
    reasons = {each["state"].get("waiting", {}).get("reason") for each in pod["status"].get("containerStatuses", [])}
    return next((fault for fault in Fault if fault.value in reasons), None)


def running(pod: Json, *, ready: bool) -> Json:
    shown: Json = next(iter(pod["status"].get("containerStatuses", [])), {})
    if "running" in shown.get("state", {}):  # A probe's result must not erase its crashes.
        return started(pod, {key: shown[key] for key in ("state", "lastState", "restartCount")}, ready=ready)
    return started(pod, {"state": {"running": {"startedAt": pod["status"].get("startTime", now())}}}, ready=ready)


def started(pod: Json, container: Json, *, ready: bool) -> Json:
    return _status(pod, "Running", ready, [{"started": True, **container} for _ in pod["spec"]["containers"]])


def exited(pod: Json, crash: Json, past: Json) -> Json:
    """`past` has the containers' `restartCount` and `lastState`."""
    return _status(pod, "Running", False, [{"state": {"terminated": crash}, **past} for _ in pod["spec"]["containers"]])


def backing_off(pod: Json, past: Json) -> Json:
    details = [_crashed(each, pod["metadata"]) | past for each in pod["spec"]["containers"]]
    return _status(pod, "Running", False, details)


def waiting(pod: Json, why: Json, past: Json) -> Json:
    phase = "Running" if past["lastState"] else "Pending"
    return _status(pod, phase, False, [{"state": {"waiting": why}, **past} for _ in pod["spec"]["containers"]])


def ended(pod: Json) -> Json:
    """The last status of a deleted pod. It has succeeded only if its containers were running, and so could stop."""
    shown: Json = next(iter(pod["status"].get("containerStatuses", [])), {})
    state = shown.get("state", {})
    if "running" in state:
        end = {"exitCode": 0, "reason": "Completed", "finishedAt": now(), **state["running"]}
    else:
        end = state.get("terminated") or shown.get("lastState", {}).get("terminated") or _NEVER_RAN
    container = {"state": {"terminated": end}, "restartCount": shown.get("restartCount", 0)}
    return _status(
        pod, "Failed" if end["exitCode"] else "Succeeded", False, [container for _ in pod["spec"]["containers"]]
    )


def has_ended(pod: Json) -> bool:
    return pod["status"].get("phase") in ("Succeeded", "Failed")


def failing(pod: Json, fault: Fault) -> Json:
    if fault is Fault.BAD_IMAGE:
        return _status(pod, "Pending", False, [_not_pulled(each) for each in pod["spec"]["containers"]])
    return backing_off(pod, {})


def on_node(pod: Json, *, alive: bool) -> Json:
    """A dead node's pods lose only their Ready condition, because no kubelet is there to report on containers."""
    containers = pod["status"].get("containerStatuses", [])
    ready = alive and bool(containers) and all(each["ready"] for each in containers)
    return {"conditions": _conditions(pod, {"Ready": {"status": str(ready)}})}


def _not_pulled(container: Json) -> Json:
    message = f'Back-off pulling image "{container["image"]}"'
    return {"state": {"waiting": {"reason": Fault.BAD_IMAGE.value, "message": message}}}


def _crashed(container: Json, meta: Json) -> Json:
    pod = f"{meta['name']}_{meta['namespace']}({meta['uid']})"
    message = f"back-off 10s restarting failed container={container['name']} pod={pod}"
    return {
        "restartCount": 1,
        "state": {"waiting": {"reason": Fault.CRASH.value, "message": message}},
        "lastState": {"terminated": {"exitCode": 1, "reason": "Error", "startedAt": now(), "finishedAt": now()}},
    }


def _status(pod: Json, phase: str, ready: bool, details: list[Json]) -> Json:
    containers = pod["spec"]["containers"]
    readiness = {"status": str(ready)}
    if not ready:
        names = " ".join(each["name"] for each in containers)
        readiness |= {"reason": "ContainersNotReady", "message": f"containers with unready status: [{names}]"}
    wanted = {"Initialized": {"status": "True"}, "ContainersReady": readiness, "Ready": readiness}
    return {
        "phase": phase,
        "startTime": pod["status"].get("startTime", now()),
        "conditions": _conditions(pod, wanted),
        "containerStatuses": [
            {"name": each["name"], "image": each["image"], "ready": ready, "started": False, **detail}
            for each, detail in zip(containers, details, strict=True)
        ],
    }


def _conditions(pod: Json, wanted: dict[str, Json]) -> list[Json]:
    """The whole list, since a merge patch replaces it and would drop the scheduler's condition."""
    conditions = {each["type"]: each for each in pod["status"].get("conditions", [])}
    for kind, fields in wanted.items():
        old = conditions.get(kind, {})
        since = old.get("lastTransitionTime") if old.get("status") == fields["status"] else now()
        conditions[kind] = {"type": kind, "lastTransitionTime": since, **fields}
    return list(conditions.values())
