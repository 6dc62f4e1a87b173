MESH = {"mesh": "true"}


def test_explain(world):
    world.configure(
        defaults={"timezone": "Europe/Berlin"}, rules=[{"name": "mesh", "match": {"labels": MESH}, "interval": "12h"}]
    )
    world.create("web", labels=MESH, settings={"jitter": "5m"}, strategy={"type": "Recreate"})
    world.create("outsider", opted_in=False)
    world.once()
    answer = world.json("explain", "deploy/web")
    sources = {name: setting["source"] for name, setting in answer["settings"].items()}
    assert {
        "interval": "rule mesh",
        "timezone": "defaults",
        "jitter": "annotation",
        "windows": "built-in",
    }.items() <= sources.items()
    text = world.cli("explain", "web").stdout
    assert text.startswith(f"Deployment {world.ns}/web: WouldCauseDowntime\n")
    assert "ticker.io/enabled=true" in world.json("explain", "deployment/outsider")["message"]
    assert "there is no Deployment absent" in world.cli("explain", "deploy/absent", expect=1).stderr


def test_a_near_miss_at_opting_in_is_named(world):
    world.create("capital", opted_in=False, labels={"ticker.io/enabled": "True"})
    world.create("annotated", opted_in=False, settings={"enabled": "true"})
    world.create("template", opted_in=False)
    world.patch("template", {"spec": {"template": {"metadata": {"labels": {"ticker.io/enabled": "true"}}}}})
    answers = world.json("explain", "deploy", "capital", "annotated", "template")
    for answer, hint in zip(answers, ('is "True", and only "true"', "as an annotation", "pod template"), strict=True):
        assert hint in answer["message"]
