"""A release's files and workflows. Nothing is published."""

import json
import os
import re
import shutil
import sys
import zipfile

import pytest
import yaml

from tests.install.shipped import ROOT, container, make, rendered
from tests.support.programs import require, run
from ticker import __version__
from ticker.sandbox.binaries import tool
from tools.manifests import NAMESPACE, helm

WORKFLOWS = sorted((ROOT / ".github/workflows").iterdir())
IMAGE = "registry.example/owner/ticker"
SOURCE = "https://git.example/owner/ticker"
DIGEST = "sha256:" + "5" * 64


def by_name(text):
    return {f"{item['kind']}/{item['metadata']['name']}": item for item in yaml.safe_load_all(text) if item}


def test_actionlint_passes_the_workflows():
    assert run(tool("actionlint 1.7.*", "actionlint"), *WORKFLOWS, cwd=ROOT) == ""


def test_github_runs_the_targets_of_ci_run_on_the_whole_history():
    (job,) = yaml.safe_load((ROOT / ".github/workflows/ci.yaml").read_text())["jobs"].values()
    targets = re.findall("^make (.*)", (ROOT / ".ci/run").read_text(), re.MULTILINE)
    assert [each["targets"].split() for each in job["strategy"]["matrix"]["include"]] == [targets, ["test-newest"]]
    assert job["steps"][0]["with"]["fetch-depth"] == 0


def test_only_the_tag_of_this_version_is_published():
    make("check-tag", f"TAG=v{__version__}")
    with pytest.raises(AssertionError, match=f"says {__version__}"):
        make("check-tag", "TAG=v0.0.1")


@pytest.mark.slow
def test_the_release_steps_hand_on_the_digest_and_files_that_name_the_image(tmp_path):
    """The real recipes run in a copy. The four programs that would publish only note their arguments."""
    require("jq")
    tree, programs, noted = tmp_path / "tree", tmp_path / "bin", tmp_path / "noted"
    shutil.copytree(ROOT, tree, ignore=shutil.ignore_patterns(".*", "__pycache__", "tests", "out", "dist"))
    programs.mkdir()
    metadata = json.dumps({"containerimage.digest": DIGEST})
    builds = f"""while [ "$1" != --metadata-file ]; do shift || exit; done; echo '{metadata}' > "$2" """
    for name, effect in {"docker": builds, "cosign": "", "helm": "", "gh": ""}.items():
        (programs / name).write_text(f'#!/bin/sh\necho {name} "$@" >> {noted}\n{effect}\n')
        (programs / name).chmod(0o755)
    (tree / ".venv").mkdir()
    (tree / ".venv/.installed").touch()

    steps = yaml.safe_load((ROOT / ".github/workflows/release.yaml").read_text())["jobs"]["publish"]["steps"]
    targets = [step["run"].split()[1] for step in steps if step.get("run", "").startswith("make ")]
    variables = {"TAG": f"v{__version__}", "IMAGE": IMAGE, "CHARTS": "registry.example/owner/charts", "SOURCE": SOURCE}
    path = f"{programs}:{os.environ['PATH']}"
    make(f"--directory={tree}", f"BIN={os.path.dirname(sys.executable)}", *targets, PATH=path, **variables)

    build, sign, push, release = noted.read_text().splitlines()
    assert {"--push", "linux/amd64,linux/arm64", "--sbom=true", f"{IMAGE}:{__version__}"} <= set(build.split())
    assert sign.endswith(f" {IMAGE}@{DIGEST}")
    files = [tree / word for word in release.split() if word.startswith("dist/")]
    assert sorted(files) == sorted((tree / "dist").iterdir())
    manifest, chart, wheel = files
    assert push == f"helm push {chart.relative_to(tree)} oci://registry.example/owner/charts"

    expected = rendered({"renderNamespace": True})
    container(expected)["image"] = f"{IMAGE}@{DIGEST}"
    assert by_name(manifest.read_text()) == expected
    values = {"prometheusRule": {"enabled": True}}
    objects = by_name(helm("template", "ticker", str(chart), "-n", NAMESPACE, values=values))
    assert container(objects)["image"] == f"{IMAGE}:{__version__}"
    rule = objects["PrometheusRule/ticker"]["spec"]["groups"][0]["rules"][0]
    assert rule["annotations"]["runbook_url"].startswith(f"{SOURCE}/blob/v{__version__}/docs/operations.md#")
    with zipfile.ZipFile(wheel) as contents:
        assert "ticker/report/page/page.js" in contents.namelist()
