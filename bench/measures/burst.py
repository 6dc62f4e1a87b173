from collections.abc import Iterator

from bench import calls
from bench.figures import Figure, Target, median
from bench.population import Group
from bench.processes import kubectl, leading, ticker
from bench.run import Run
from bench.stage import LIFTED, Stage

_NOTE = "one namespace; no controller manager for either"


def burst(run: Run) -> Iterator[Figure]:
    """1,000 restarts with the limits lifted, by a config edit and by `restart -l`, beside `kubectl rollout restart`."""
    count = min(1000, max(1, run.size // (run.repeats + 1)))
    ours = [Group(f"tic{turn}", count, namespaces=1) for turn in range(run.repeats)]
    # kubectl's have not opted in, or it would be slowed by ticker's answer to each of its patches.
    theirs = [Group(f"kub{turn}", count, namespaces=1, opted_in=False) for turn in range(run.repeats)]
    asked = Group("asks", count, namespaces=1)
    stage = run.fresh(*ours, *theirs, asked, run.rest(*ours, asked), audit=calls.TIMES)
    stage.configure(limits=LIFTED)
    by_ticker, by_kubectl, commands = [], [], []
    with leading(stage, run.size) as controller:
        for turn in range(run.repeats):
            cost = kubectl(stage, "rollout", "restart", "deploy", "-n", theirs[turn].namespace(0))
            commands.append(cost.wall)
            by_kubectl.append(_rates(stage, "kubectl", cost.began, theirs[turn]))
            began = stage.configure(rules=[ours[turn].rule(interval="59m")], limits=LIFTED)
            controller.reach((turn + 1) * count, "ticker_ticks_total", every=0.5)
            controller.settle()
            by_ticker.append(_rates(stage, "ticker/", began, ours[turn]))
        for index, (span, target) in enumerate(
            (("the edit or the command", Target(2, of_ratio=True, at_least=True)), ("the first patch", None))
        ):
            other = median("`kubectl rollout restart`", run.size, [rates[index] for rates in by_kubectl], "a second")
            measure, samples = f"{count:,} restarts, from {span} to the last patch", [r[index] for r in by_ticker]
            yield median(measure, run.size, samples, "a second", other, target, _NOTE)

        cost = ticker(stage, "restart", "-A", "-l", f"group={asked.label}")
        controller.reach((run.repeats + 1) * count, "ticker_ticks_total", every=0.5)
    # Each stamp follows its request, so the last patch of all is a stamp.
    ended = max(call.answered for call in calls.calls(stage, "ticker/", cost.began) if call.verb == "patch")
    other = median("`kubectl rollout restart`", run.size, commands, "s")
    yield Figure(f"`ticker restart -l` of {count:,}, until it exits", run.size, cost.wall, "s", other=other)
    measure, target = f"`ticker restart -l` of {count:,}, until the last stamp", Target(1.2, of_ratio=True)
    yield Figure(measure, run.size, ended - cost.began, "s", other=other, target=target)


def _rates(stage: Stage, agent: str, began: float, group: Group) -> tuple[float, float]:
    """Restarts a second by the server's record: counted from `began`, and from the first patch."""
    found = calls.first_patches(stage, agent, began)
    patches = [found[group.name(index)] for index in range(group.count)]
    first, last = min(call.received for call in patches), max(call.answered for call in patches)
    return group.count / (last - began), group.count / (last - first)
