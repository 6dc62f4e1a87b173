"""Workloads listed under words, by namespace. Most words have one workload, which is stored without a dict."""

import itertools
from collections.abc import Iterable


class Multimap:
    """Uids by namespace and word, in the order in which they came."""

    def __init__(self) -> None:
        self._words: dict[str, dict[str, str | dict[str, None]]] = {}

    def move(self, namespace: str, uid: str, before: tuple[str, ...], after: tuple[str, ...]) -> list[str]:
        """List `uid` under the words `after`, in place of `before`. Returns the words that are left with nobody."""
        words, emptied = self._words.setdefault(namespace, {}), []
        for word in set(before).difference(after):
            if isinstance(uids := words[word], dict) and len(uids) > 1:
                del uids[uid]
            else:
                del words[word]
                emptied.append(word)
        for word in after:
            if isinstance(uids := words.setdefault(word, uid), dict):
                uids[uid] = None
            elif uids != uid:
                words[word] = {uids: None, uid: None}
        if not words:
            del self._words[namespace]
        return emptied

    def of(self, word: str, namespace: str | None = None) -> Iterable[str]:
        """The uids under a word, in one namespace or in all."""
        if namespace is None:
            return itertools.chain(*(self.of(word, each) for each in self._words))
        uids = words.get(word, ()) if (words := self._words.get(namespace)) else ()
        return (uids,) if isinstance(uids, str) else uids
