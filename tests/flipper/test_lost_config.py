"""A ConfigMap that has gone must not take its freezes with it."""

from ticker.sandbox import samples


def test_an_absent_config_map_means_the_defaults_only_if_no_leader_went_by_it(world):
    world.create("web", settings={"interval": "1h"})
    world.once()
    world.once()
    world.configure(freezes=[{"from": "2020-01-01", "until": "2090-01-01"}])
    world.once()
    world.backdate("web", 7200)
    world.api.delete(samples.path("ConfigMap", world.ns, "ticker"))
    assert "does not exist; create it" in world.once(expect=1).stderr
    assert world.stamps() == []
    world.configure("{}")
    world.once()
    assert len(world.stamps()) == 1
