"""Renders manifests/install.yaml from the chart, which is the one source of what ticker installs."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from ticker.sandbox.binaries import tool

MANIFESTS = Path(__file__).resolve().parent.parent / "manifests"
CHART = MANIFESTS / "chart"
NAMESPACE = "ticker-system"
HEADER = "# Generated from manifests/chart by `make generate`. Change the chart, or patch this file with kustomize.\n"


class HelmError(RuntimeError):
    """Helm failed. The message is what it printed."""


def helm(*args: str, values: Mapping[str, object] | None = None, kubeconfig: Path | None = None) -> str:
    """Runs Helm with none of the user's settings, and against no cluster but that of `kubeconfig`."""
    command = [str(tool("kubernetes-helm", "helm")), *args]
    with tempfile.TemporaryDirectory() as home:
        if values is not None:
            values_file = Path(home, "values.json")
            values_file.write_text(json.dumps(values))
            command += ["--values", str(values_file)]
        environment = {"HOME": home, "KUBECONFIG": str(kubeconfig or os.devnull)}
        result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if result.returncode:
        raise HelmError(result.stderr or result.stdout)
    return result.stdout


def template(values: Mapping[str, object] | None = None, namespace: str = NAMESPACE) -> str:
    """The chart as plain YAML, without Helm's source comments and the blank lines that vary with its version."""
    output = helm("template", "ticker", str(CHART), "--namespace", namespace, values=values)
    documents = re.split(r"^---\n# Source: .*\n", output, flags=re.MULTILINE)
    return "".join(f"---\n{document.strip()}\n" for document in documents if document.strip())


def render() -> dict[Path, str]:
    """Each generated file, with the content that it ought to have."""
    return {MANIFESTS / "install.yaml": HEADER + template({"renderNamespace": True})}
