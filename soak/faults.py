"""Chaos for the processes, and for the network between the replicas and the API server."""

import signal
import time
from collections.abc import Callable
from random import Random

from soak.replicas import LEASE_SECONDS, WATCH_IDLE_SECONDS
from soak.stage import Stage
from soak.storm import Deck

_WATCHED = [
    *["deployments"] * 3,
    *("statefulsets", "daemonsets", "configmaps", "secrets", "poddisruptionbudgets"),
    *("resourcequotas", "namespaces", "flippers"),
]


class ProcessFaults:
    def __init__(self, stage: Stage, random: Random) -> None:
        self._stage, self._random = stage, random
        cards = [self.kill_leader, self.terminate_leader, self.stop_leader, self.restart_apiserver]
        self.deck = Deck(cards, random, pause=16)

    def kill_leader(self) -> None:
        self._replace_leader("kill_leader", signal.SIGKILL)

    def terminate_leader(self) -> None:
        self._replace_leader("terminate_leader", signal.SIGTERM)

    def stop_leader(self) -> None:
        leader = self._stage.replicas.leader()
        process = leader.process
        try:
            with self._stage.server_up:  # Or the note could wait for it, and the stop outlast what the note says.
                process.send_signal(signal.SIGSTOP)
                since, length = time.time(), LEASE_SECONDS + self._random.uniform(1, 4)
                self._stage.journal.chaos("stop_leader", replica=leader.name, since=since, until=since + length)
            time.sleep(max(since + length - time.time(), 0))
        finally:
            process.send_signal(signal.SIGCONT)

    def restart_apiserver(self) -> None:
        cluster, compacted = self._stage.cluster, self._random.random() < 0.5
        self._stage.replicas.wait_ready()  # One that is still starting exits, by design, if the server fails it.
        with self._stage.server_up:
            self._stage.journal.chaos("restart_apiserver", compacted=compacted)
            if compacted:
                cluster.compact()
            else:
                cluster.stop_apiserver()
                cluster.start_apiserver()
            self._stage.journal.census()

    def _replace_leader(self, kind: str, how: signal.Signals) -> None:
        leader = self._stage.replicas.leader()
        self._stage.journal.chaos(kind, replica=leader.name)
        self._stage.replicas.replace(leader, how)


class NetworkFaults:
    """Each fault strikes both replicas, since a standby's cache matters as soon as it takes over."""

    def __init__(self, stage: Stage, random: Random) -> None:
        self._journal, self._server_up, self._random = stage.journal, stage.server_up, random
        self._proxies = [replica.proxy for replica in stage.replicas.pair]
        cards = [self.cut_watches, self.silence_watches, self.expire_watches, self.drop_replies]
        self.deck = Deck(cards, random, pause=7)

    def cut_watches(self) -> None:
        resource, how = self._random.choice(_WATCHED), self._random.choice(["clean", "mid-line", "reset"])
        self._journal.chaos("cut_watches", resource=resource, how=how)
        for proxy in self._proxies:
            proxy.cut_watches(_about(resource), how=how)

    def silence_watches(self) -> None:
        resource = self._random.choice(_WATCHED)
        with self._server_up:  # Or the note could wait for the server, and be out of date.
            since = time.time()
            self._journal.chaos("silence_watches", resource=resource, since=since, until=since + WATCH_IDLE_SECONDS)
            for proxy in self._proxies:
                proxy.silence_watches(_about(resource))

    def expire_watches(self) -> None:
        resource = self._random.choice(_WATCHED)
        self._journal.chaos("expire_watches", resource=resource)
        for proxy in self._proxies:
            self.deck.later(5, proxy.expire_watch(_about(resource)).clear)
            proxy.cut_watches(_about(resource))

    def drop_replies(self) -> None:
        """The server carries the write out, and ticker never hears so."""
        times = self._random.randint(2, 6)
        self._journal.chaos("drop_replies", times=times)
        for proxy in self._proxies:
            proxy.requests.clear()  # Nothing reads it, and it would grow for the whole run.
            self.deck.later(8, proxy.drop_reply(lambda method, _: method in ("PATCH", "DELETE"), times=times).clear)
            self.deck.later(8, proxy.drop_reply(lambda _, path: "/eviction" in path).clear)
            self.deck.later(8, proxy.drop_reply(lambda method, path: method != "GET" and "histories" in path).clear)
            self.deck.later(8, proxy.drop_reply(lambda method, path: method == "PUT" and "/leases" in path).clear)


def _about(resource: str) -> Callable[[str, str], bool]:
    return lambda _, path: f"/{resource}?" in path
