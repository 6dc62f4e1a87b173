"""The kubelet shows what tests/sandbox/test_statuses.py expects of its stand-in."""

from tests.node.lives import LIVES, Lives
from tests.node.patience import eventually


def test_pods_show_each_lasting_status_of_their_lives(apps):
    lives = Lives(apps.world, apps.witness)
    for name, life in LIVES.items():
        lasting = set(life.shows) - set(life.brief)
        eventually(lambda name=name, lasting=lasting: lasting <= set(lives.shown(name)), f"{name} to show {lasting}")
    # A first process that has not yet set its trap would not hear SIGTERM.
    eventually(lambda: all(apps.reports(name, "started") for name in ["no-probe", "unready"]), "the traps")

    lives.end()
    eventually(lives.have_ended, "the pods to end")
    for name, life in LIVES.items():
        assert [shown for shown in lives.shown(name) if shown in life.ends] == life.ends, name
