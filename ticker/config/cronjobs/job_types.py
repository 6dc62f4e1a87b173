"""The fields of a CronJob that say what it runs, and when."""

from datetime import datetime

from msgspec import field

from ticker.core.objects.api_types import Object, Shape
from ticker.core.objects.workload import Resource

CRON_JOBS = Resource("batch/v1", "cronjobs", "CronJob")


class FieldRef(Shape):
    field_path: str = ""


class Source(Shape):
    field_ref: FieldRef = field(default_factory=FieldRef)


class Variable(Shape):
    name: str = ""
    value: str = ""
    value_from: Source | None = None


class Mount(Shape):
    mount_path: str = ""


class Container(Shape):
    image: str = ""
    command: list[str] = []
    args: list[str] = []
    env: list[Variable] = []
    env_from: list[Shape] = []
    volume_mounts: list[Mount] = []
    restart_policy: str = ""
    lifecycle: Shape | None = None


class Pod(Shape):
    init_containers: list[Container] = []
    containers: list[Container] = []


class PodTemplate(Shape):
    spec: Pod = field(default_factory=Pod)


class Job(Shape):
    template: PodTemplate = field(default_factory=PodTemplate)
    completions: int = 1
    parallelism: int = 1
    suspend: bool = False


class JobTemplate(Shape):
    spec: Job = field(default_factory=Job)


class Spec(Shape):
    schedule: str = ""
    time_zone: str = ""
    starting_deadline_seconds: int | None = None
    suspend: bool = False
    job_template: JobTemplate = field(default_factory=JobTemplate)


class Status(Shape):
    last_schedule_time: datetime | None = None


class CronJob(Object):
    spec: Spec = field(default_factory=Spec)
    status: Status = field(default_factory=Status)
