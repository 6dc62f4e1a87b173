"""A repair, when new data or a request may bring back pods that are down."""

from ticker.core.decide import repairs
from ticker.core.decide.case import Attempt, Case
from ticker.core.decide.changes.tags import pieces
from ticker.core.decide.sightings import Ask
from ticker.core.decide.triggers.base import Due, Trigger
from ticker.core.decide.triggers.request import RequestTrigger
from ticker.core.values.text import some_of


class RepairTrigger(Trigger):
    """Makes a repair due when new data or a request may bring back pods that are down."""

    name, rank = "repair", 1

    def due(self, case: Case) -> Due | None:
        occasion = repairs.occasion(case)
        return Due(occasion.due, self, any_time=True) if occasion and repairs.chosen(case, occasion) else None

    def ask(self, case: Case) -> Ask | None:
        return repairs.ask(case)

    def attempt(self, case: Case, due: Due) -> Attempt:
        occasion = repairs.occasion(case)
        return Attempt(occasion.trigger if occasion else self.name, any_time=True, repairs=True)

    def describe(self, case: Case) -> str:
        if case.attempt.trigger == RequestTrigger.name:
            return RequestTrigger().describe(case)
        objects = case.objects.by_tag
        tried = [objects[tag].name for tag in pieces(case.record.trial.tags) if tag in objects]
        return f"a change to {case.record.owed.waiting_names or some_of(tried) or 'its data'}"
