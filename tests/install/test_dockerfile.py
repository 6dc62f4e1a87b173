"""Follows the Dockerfile in a temporary folder, with this Python in place of the base image. No image is built."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ticker import __version__

ROOT = Path(__file__).resolve().parents[2]


def instructions():
    text = re.sub(r"^#.*\n", "", (ROOT / "Dockerfile").read_text(), flags=re.MULTILINE).replace("\\\n", " ")
    return [tuple(line.split(maxsplit=1)) for line in text.splitlines() if line]


def follow(root):
    """Returns the last stage's environment. It has only the files that it copied from the stage before."""
    in_context = {line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")}
    base, files, built = root / "base", root / "files", root / "built"
    base.mkdir()
    (base / "python").symlink_to(Path(sys.executable).resolve())
    inherited = {key: value for key, value in os.environ.items() if not key.startswith(("PYTHON", "VIRTUAL_ENV"))}

    for instruction, written in instructions():
        argument = re.sub(r"(?<![\w/])/(opt|src)\b", rf"{files}/\1", written)
        words = argument.split()
        match instruction:
            case "FROM":
                if files.exists():
                    files.rename(built)
                files.mkdir()
                folder, env = files, {**inherited, "PATH": f"{base}:{os.defpath}"}
            case "ENV":
                env |= dict(word.replace("$PATH", env["PATH"]).split("=", 1) for word in words)
            case "WORKDIR":
                folder = Path(argument)
                folder.mkdir()
            case "COPY" if words[0] == "--from=build":
                os.renames(built / Path(words[1]).relative_to(files), words[2])
            case "COPY":
                for source in words[:-1]:
                    assert Path(source).parts[0] in in_context, f".dockerignore leaves out {source}"
                    if (ROOT / source).is_dir():
                        shutil.copytree(ROOT / source, folder / words[-1], ignore=shutil.ignore_patterns("__pycache__"))
                    else:
                        shutil.copy(ROOT / source, folder / words[-1])
            case "RUN":
                result = subprocess.run(["sh", "-c", argument], cwd=folder, env=env, capture_output=True, text=True)
                assert result.returncode == 0, result.stdout + result.stderr
            case _:
                assert instruction in {"ARG", "USER", "EXPOSE", "ENTRYPOINT", "CMD"}
    shutil.rmtree(built)
    return env


@pytest.mark.slow
def test_the_steps_give_a_working_entry_point_with_bytecode_and_no_build_tools(tmp_path):
    env = follow(tmp_path)
    entry_point = json.loads(dict(instructions())["ENTRYPOINT"])
    installed = tmp_path / "files/opt/ticker"
    assert Path(shutil.which(entry_point[0], path=env["PATH"])).is_relative_to(installed)

    (packages,) = installed.glob("lib/python*/site-packages")
    assert not any((packages / name).exists() for name in ["pip", "hatchling", "rattler", "pytest"])
    compiled = list((packages / "ticker").rglob("*.pyc"))
    assert len(compiled) == len(list((packages / "ticker").rglob("*.py"))) > 0

    assert __version__ in subprocess.check_output([*entry_point, "--version"], cwd=tmp_path, env=env, text=True)
    # The controller is imported late, so --version would not notice a package missing from the runtime lock.
    subprocess.run(["python", "-c", "import ticker.controller.app"], cwd=tmp_path, env=env, check=True)
    shutil.rmtree(installed)


def test_the_user_is_a_number_and_not_root():
    assert int(dict(instructions())["USER"].split(":")[0]) > 0
