"""Chaos for what reaches ticker from other objects: the config and the emergency stop."""

import time
from contextlib import suppress
from random import Random

import yaml

from soak.check.log import HOME
from soak.fleet import Fleet, rfc3339
from soak.roles import NAMESPACES
from soak.stage import Stage
from soak.storm import Deck
from ticker.sandbox import samples
from ticker.sandbox.client import ApiError, Json


class Tuning:
    def __init__(self, stage: Stage, fleet: Fleet, random: Random) -> None:
        self._stage, self._fleet, self._random = stage, fleet, random
        self._cap = max(6, len(fleet.members) // 20)
        self._good = self._config()
        cards = [self.retune, self.break_config, self.freeze, self.freeze_namespace]
        self.deck = Deck(cards, random, pause=12)

    def restore(self) -> None:
        self._apply(self._config())

    def retune(self) -> None:
        stretch, cap = self._random.choice([0.7, 1, 1.5]), self._random.randint(max(2, self._cap // 2), self._cap + 1)
        parity, failures = self._random.choice([0, 0, 1]), self._random.randint(1, 3)
        self._stage.journal.chaos("retune", stretch=stretch, cap=cap, parity=parity, failures=failures)
        self._apply(self._config(stretch, cap, parity, failures))

    def break_config(self) -> None:
        """Where it can, the broken config asks for a stampede, so that applying any part of it would show."""
        tempting = self._config(stretch=0.1, cap=100)
        texts = {
            "syntax": yaml.safe_dump(tempting) + "rules: [",
            "unknown key": yaml.safe_dump({**tempting, "limit": {}}),
            "bad duration": yaml.safe_dump({**tempting, "rules": [{"name": "bad", "interval": "soon"}]}),
            "empty": "",
            "deleted": None,
        }
        how = self._random.choice(list(texts))
        self._stage.journal.chaos("break_config", how=how)
        self._write("ticker", None if texts[how] is None else {"config.yaml": texts[how]})
        self.deck.later(self._random.uniform(6, 12), lambda: self._apply(self._good))

    def freeze(self) -> None:
        length, timed = self._random.uniform(5, 9), self._random.random() < 0.3
        self._stage.journal.chaos("freeze", timed=timed)
        self._write("ticker-freeze", {"reason": "soak", **({"until": rfc3339(time.time() + length)} if timed else {})})
        self.deck.later(length + 3 * timed, lambda: self._write("ticker-freeze", None))

    def freeze_namespace(self) -> None:
        namespace, now = self._random.choice(NAMESPACES), time.time()
        freeze = {"from": rfc3339(now + 3), "until": rfc3339(now + 15), "reason": "soak"}
        self._stage.journal.chaos("freeze_namespace", namespace=namespace)
        self._apply({**self._good, "freezes": [{**freeze, "match": {"namespace": namespace}}]})

    def _config(self, stretch: float = 1, cap: int | None = None, parity: int = 0, failures: int = 3) -> Json:
        def interval(share: float) -> str:
            return f"{max(1, round(self._fleet.interval * share * stretch))}s"

        cap = cap or self._cap
        return {
            "defaults": {"interval": interval(1), "startingDeadline": "30s", "stableTime": "4s"},
            "rules": [
                {"name": "fast", "match": {"labels": {"pace": "fast"}}, "interval": interval(0.6)},
                {"name": "cron", "match": {"labels": {"pace": "cron"}}, "cron": "* * * * *"},
                {
                    "name": "windowed",
                    "match": {"labels": {"pace": "windowed"}},
                    "interval": interval(0.4),
                    "windows": _every_other_minute(parity),
                },
                {"name": "spread", "match": {"namespace": NAMESPACES[0]}, "interval": interval(0.8), "jitter": "3s"},
            ],
            "limits": {
                "minInterval": "1s",
                "maxConcurrentRollouts": cap,
                "maxConcurrentRolloutsPerNamespace": max(2, cap // 2 - 1),
                "maxFailedRollouts": failures,
                "rolloutTimeout": "15s",
            },
        }

    def _apply(self, config: Json) -> None:
        self._good = config
        self._write("ticker", {"config.yaml": yaml.safe_dump(config)})

    def _write(self, name: str, data: Json | None) -> None:
        api, path = self._stage.cluster.api, samples.path("ConfigMap", HOME, name)
        body = {"metadata": {"name": name}, "data": data}
        with self._stage.server_up:
            if data is None:
                with suppress(ApiError):
                    api.delete(path)
                return
            try:
                api.put(path, body)
            except ApiError:
                api.post(samples.path("ConfigMap", HOME), body)


def _every_other_minute(parity: int) -> list[str]:
    """The even or the odd minutes of the coming hour. A list of windows is too short for a whole day's."""

    def clock(minute: int) -> str:
        return time.strftime("%H:%M", time.gmtime(minute * 60))

    now = int(time.time() // 60)
    return [f"{clock(minute)}-{clock(minute + 1)}" for minute in range(now, now + 60) if minute % 2 == parity]
