"""What is made of a watch's stream, however the bytes are cut up."""

import asyncio
import json

import aiohttp
import pytest

from ticker.core.objects.api_types import Deployment
from ticker.kube.errors import ApiError
from ticker.kube.watch import read_events


class Chunks:
    def __init__(self, data, size, ending):
        self.pieces, self.ending = [data[start : start + size] for start in range(0, len(data), size)], ending

    async def readany(self):
        if not self.pieces and self.ending:
            raise self.ending
        return self.pieces.pop(0) if self.pieces else b""


def line(kind, version, **more):
    body = {"metadata": {"resourceVersion": str(version), "annotations": {"a": "größe\n"}}, **more}
    return json.dumps({"type": kind, "object": body}, ensure_ascii=False).encode() + b"\n"


def failure(code):
    status = {"kind": "Status", "metadata": {}, "status": "Failure", "code": code, "message": "no good"}
    return json.dumps({"type": "ERROR", "object": status}).encode() + b"\n"


def read(data, size=5, ending=None):
    """The version to resume from, and what was applied."""
    applied = []
    stream = Chunks(data, size, ending)
    version = asyncio.run(read_events(stream, Deployment, 1, lambda *change: applied.append(change)))
    return version, applied


@pytest.mark.parametrize("size", [1, 7, 100, 10_000])
def test_changes_arrive_in_order_and_a_bookmark_only_moves_the_version(size):
    data = line("ADDED", 2) + line("MODIFIED", 3) + b"\n" + line("DELETED", 4) + line("BOOKMARK", 5)
    version, applied = read(data, size)
    assert [(body.metadata.resource_version, deleted) for body, deleted in applied] == [
        ("2", False),
        ("3", False),
        ("4", True),
    ]
    assert (version, applied[0][0].metadata.annotations) == (5, {"a": "größe\n"})


@pytest.mark.parametrize("ending", [None, aiohttp.ClientPayloadError(), ConnectionResetError(), TimeoutError()])
@pytest.mark.parametrize("cut", [10, -1], ids=["inside the line", "before its newline"])
def test_the_next_watch_begins_before_an_event_that_is_cut_short(cut, ending):
    version, applied = read(line("ADDED", 2) + line("ADDED", 3)[:cut], ending=ending)
    assert (version, len(applied)) == (2, 1)


def test_an_object_that_does_not_fit_arrives_with_its_fault():
    version, [(odd, _), (plain, _)] = read(line("ADDED", 2, spec={"replicas": "many"}) + line("ADDED", 3))
    assert (version, "replicas" in odd.metadata.fault, plain.metadata.fault) == (3, True, "")


@pytest.mark.parametrize("code", [410, 500])
def test_an_error_in_the_stream_ends_the_watch(code):
    with pytest.raises(ApiError, match="no good") as raised:
        read(failure(code))
    assert raised.value.status == code


@pytest.mark.parametrize(
    "data", [b"<html>", b'{"kind": "Status"}', b'{"type": "ADDED", "object": {}}', b'{"type": "ADDED", "object": []}']
)
def test_what_is_garbled_ends_the_watch(data):
    with pytest.raises(ApiError, match="no event"):
        read(data + b"\n")
