"""The stand-in shows what tests/node/test_statuses.py expects of a kubelet."""

from harness.waiting import wait_for
from tests.node.lives import LIVES, Lives


def test_pods_show_exactly_the_statuses_of_their_lives(world):
    lives = Lives(world, witness="unused")
    wait_for(lambda: all(life.shows[-1] in lives.shown(name) for name, life in LIVES.items()))
    assert {name: lives.shown(name) for name in LIVES} == {name: life.shows for name, life in LIVES.items()}

    lives.end()
    wait_for(lives.have_ended)
    for name, life in LIVES.items():
        assert [shown for shown in lives.shown(name) if shown in life.ends] == life.ends, name
