"""Writes a release's files: the wheel, and the chart and one install manifest that both name the release's image."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from ticker import __version__
from tools.manifests import CHART, MANIFESTS, HelmError, helm, template

ROOT = MANIFESTS.parent


def write_manifest(folder: Path, image: str, digest: str) -> None:
    text = template({"renderNamespace": True, "image": {"repository": image, "digest": digest}})
    (folder / "install.yaml").write_text(f"# ticker {__version__}\n{text}")


def write_chart(folder: Path, defaults: dict[str, str]) -> None:
    """Edits the values as text, to keep their comments. It sets no digest, which would beat a user's `image.tag`."""
    with tempfile.TemporaryDirectory() as scratch:
        values = shutil.copytree(CHART, Path(scratch, CHART.name)) / "values.yaml"
        text = values.read_text()
        for key, value in defaults.items():
            (line,) = re.findall(rf"^ *{key}: .*", text, flags=re.MULTILINE)
            text = text.replace(line, f"{line.partition(':')[0]}: {json.dumps(value)}")
        values.write_text(text)
        helm("lint", "--strict", str(values.parent))
        helm("package", str(values.parent), "--destination", str(folder))


def write_wheel(folder: Path) -> None:
    command = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={folder}"]
    subprocess.run(command, cwd=ROOT, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--image", required=True, help="the image's repository")
    parser.add_argument("--digest", default="", help="pins the manifest's image")
    parser.add_argument("--runbook-base", default="", help="the chart's prometheusRule.runbookBase")
    parser.add_argument("--folder", type=Path, default=ROOT / "dist")
    options = parser.parse_args()
    folder = options.folder.absolute()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        write_manifest(folder, options.image, options.digest)
        write_chart(folder, {"repository": options.image, "runbookBase": options.runbook_base})
    except HelmError as error:
        sys.exit(str(error))
    write_wheel(folder)


if __name__ == "__main__":
    main()
