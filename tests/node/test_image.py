"""What is in the image that `make image` built."""

import json
import re

from tests.node.images import TICKER_ARCHIVE
from tests.support.programs import run

MOST_ADDED = 100_000_000


def unpack(folder):
    """Returns the image's root, and the bytes that it adds to its base, which is one layer."""
    root = folder / "root"
    root.mkdir()
    run("tar", "-xf", TICKER_ARCHIVE, "-C", folder)
    (manifest,) = json.loads((folder / "manifest.json").read_text())
    layers = [folder / name for name in manifest["Layers"]]
    for layer in layers:
        run("tar", "-xf", layer, "-C", root)
    return root, sum(layer.stat().st_size for layer in layers[1:])


def test_it_is_small_compiled_and_has_what_ticker_imports(tmp_path):
    root, added = unpack(tmp_path)
    print(f"The image adds {added / 1e6:.1f} MB to its base.")
    (packages,) = root.glob("opt/ticker/lib/python*/site-packages")
    assert sum(path.stat().st_size for path in packages.rglob("*.py")) < added < MOST_ADDED
    assert not any((packages / name).exists() for name in ["pip", "hatchling", "rattler", "pytest"])
    # What has no bytecode would be compiled at every start.
    assert len(list(packages.rglob("*.pyc"))) == len(list(packages.rglob("*.py")))
    # Also the imports that only some users reach, such as for OIDC, must work.
    sources = "\n".join(path.read_text() for path in (packages / "ticker").rglob("*.py"))
    imports = re.findall(r"^ *((?:from|import) kubernetes\b.*)", sources, re.MULTILINE)
    assert imports
    run("chroot", root, "/opt/ticker/bin/python", "-c", "\n".join(imports))
