"""Copies the version from ticker/__init__.py, its one source, into the files that cannot import it."""

import re
from pathlib import Path

from ticker import __version__
from tools.manifests import CHART, MANIFESTS

_KEYS = {CHART / "Chart.yaml": "version|appVersion", MANIFESTS / "kustomization.yaml": "newTag"}


def render() -> dict[Path, str]:
    """Each such file, with the content that it ought to have."""
    return {
        path: re.sub(rf"^( *(?:{keys}):) .*", rf"\1 {__version__}", path.read_text(), flags=re.MULTILINE)
        for path, keys in _KEYS.items()
    }
