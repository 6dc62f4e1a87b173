"""What kopf is given of a watch's stream, however the bytes are cut up."""

import asyncio
import json
from collections import deque

import pytest

from ticker.kube.errors import ApiError
from ticker.kube.watch_stream import WatchStream


class Chunks:
    def __init__(self, data, size):
        self.pieces = [data[start : start + size] for start in range(0, len(data), size)]

    async def iter_chunked(self, _):
        for piece in self.pieces:
            yield piece


def event(kind, version):
    return {"type": kind, "object": {"metadata": {"resourceVersion": version, "annotations": {"a": "größe\n"}}}}


def through(data, size, waiting):
    async def read():
        return b"".join([piece async for piece in WatchStream(Chunks(data, size), waiting).iter_chunked(size)])

    return asyncio.run(read())


@pytest.mark.parametrize("size", [1, 7, 100, 10_000])
def test_kopf_gets_every_version_and_one_call_while_the_objects_wait_in_order(size):
    changes = [event("ADDED", "1"), event("MODIFIED", "2"), event("DELETED", "3")]
    others = [event("BOOKMARK", "4"), {"type": "ERROR", "object": {"code": 410}}]
    waiting, data = deque(), "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in changes + others)
    given = [json.loads(line) for line in through(data.encode(), size, waiting).splitlines()]
    assert [(each["type"], each["object"]["metadata"]["resourceVersion"]) for each in given[:3]] == [
        ("MODIFIED", "1"),
        ("BOOKMARK", "2"),
        ("BOOKMARK", "3"),
    ]
    assert "annotations" not in str(given[:3])
    assert given[3:] == others
    assert [{"type": each.type, "object": json.loads(bytes(each.object))} for each in waiting] == changes


@pytest.mark.parametrize("cut", [10, None], ids=["inside the line", "before its newline"])
def test_kopf_hears_nothing_of_an_event_that_is_cut_short(cut):
    waiting = deque()
    assert (through(json.dumps(event("ADDED", "1")).encode()[:cut], 5, waiting), list(waiting)) == (b"", [])


@pytest.mark.parametrize("data", [b"<html>\n", b'{"kind": "Status"}\n', b'{"type": "ADDED", "object": {}}\n'])
def test_what_is_garbled_ends_the_watch(data):
    with pytest.raises(ApiError, match="no event"):
        through(data, 5, deque())
