"""An API server that is busy or slow."""

import asyncio

import pytest

from harness.proxy import anything, is_watch
from ticker.kube.api import Api
from ticker.kube.connection.credentials import Credentials
from ticker.kube.errors import ApiError
from ticker.kube.lease import Elector, Timing

SOON = {"Retry-After": "0"}


def get_version(proxy, **options):
    async def main():
        async with Api(Credentials(str(proxy.kubeconfig))) as api:
            return await api.call("GET", "/version", dict, **options)

    return asyncio.run(main())


@pytest.mark.parametrize(
    ("status", "answer", "retry", "tries"),
    [
        (429, {"headers": SOON}, True, 11),
        (429, {"headers": SOON}, False, 1),
        (429, {"headers": SOON, "message": 'admission webhook "x" denied the request'}, True, 1),
        (503, {}, True, 1),
        (403, {"headers": SOON}, True, 1),
    ],
)
def test_how_often_a_refused_call_is_tried(proxy, status, answer, retry, tries):
    fault = proxy.answer(anything, status, times=None, **answer)
    with pytest.raises(ApiError) as error:
        get_version(proxy, retry=retry)
    assert (error.value.status, fault.hits) == (status, tries)


def test_a_try_that_may_have_landed_leaves_the_call_uncertain(proxy):
    proxy.answer(anything, 504, headers=SOON)
    proxy.answer(anything, 409)
    with pytest.raises(ApiError) as error:
        get_version(proxy)
    assert (error.value.status, error.value.uncertain) == (409, True)


def test_freeze_waits_out_a_429(world, proxy):
    world.configure()

    def is_the_stop(method, path):
        return method != "GET" and "/configmaps" in path

    proxy.answer(is_the_stop, 429, headers={"Retry-After": "1"})
    world.cli("freeze", "--reason=storm", kubeconfig=proxy.kubeconfig)
    refused, taken = [when for when, method, path in proxy.requests if is_the_stop(method, path)][:2]
    assert taken - refused >= 1
    assert "storm" in world.kubectl("get", "configmaps", "-o=yaml").stdout


def test_the_start_waits_out_a_429_at_each_step(world, proxy):
    steps = [
        lambda _, path: path == "/version",
        lambda _, path: path.endswith("/leases/ticker"),
        lambda method, path: is_watch(method, path) and "/deployments" in path,
    ]
    faults = [proxy.answer(step, 429, headers={"Retry-After": "1"}) for step in steps]
    controller = world.start(kubeconfig=proxy.kubeconfig)
    assert [fault.hits for fault in faults] == [1, 1, 1]
    assert [line for line in controller.logs() if line["level"] != "info"] == []


@pytest.mark.slow
def test_a_slow_server_keeps_its_leaders_and_answers_a_call(world, proxy):
    """All at once, since each has to wait in real time."""
    delays = {"slow": 3.2, "slower": 4.5, "version": 16}
    for word, seconds in delays.items():
        proxy.delay(lambda _, path, word=word: path.partition("?")[0].endswith(f"/{word}"), seconds)

    async def lead(api, name):
        elector, rounds = Elector(api, world.ns, name, "me", Timing()), asyncio.Queue()
        await elector.look()
        running = asyncio.create_task(
            elector.run(lambda: "", lambda: rounds.put_nowait((elector.leading(), elector.term, elector.error)))
        )
        seen = [await rounds.get() for _ in range(4)]
        running.cancel()
        # A lead that lapsed between two rounds would have begun a new term.
        assert seen == [(True, elector.term, None)] * 4

    async def main():
        async with Api(Credentials(str(proxy.kubeconfig))) as api:
            return await asyncio.gather(api.get("/version", dict), lead(api, "slow"), lead(api, "slower"))

    assert asyncio.run(main())[0]["major"] == "1"
