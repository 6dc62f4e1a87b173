"""`ticker check`."""

from collections.abc import Sequence
from pathlib import Path

from ticker.cli import files
from ticker.cli.flags import Where
from ticker.cli.linter.checked import Checked
from ticker.cli.output.terminal import print_json, say
from ticker.core.values.text import count
from ticker.kube.errors import Trouble


def main(where: Where, paths: Sequence[Path], output: str) -> int:
    checked = Checked(where, paths, config_expected=True)
    found, findings = checked.found, checked.findings
    findings.tell()
    if findings.errors:
        return 1
    if not (found.objects or found.configs or found.values):
        # An empty folder, or a pipe from a command that failed, must not pass.
        raise Trouble(f"there is no config and no manifest in {', '.join(map(files.shown, paths))}")
    if output == "json":
        normal = [each.written.normal for each in found.configs] + checked.flippers
        print_json(normal[0] if len(normal) == 1 else normal)
    else:
        subject = files.shown(paths[0]) if len(paths) == 1 else count(found.files, "file")
        say(f"{subject} {'is' if len(paths) == 1 or found.files == 1 else 'are'} valid: {_contents(checked)}")
    return 0


def _contents(checked: Checked) -> str:
    found = checked.found
    configs = [each.written.config for each in found.configs]
    parts = [f"a config with {count(len(c.rules), 'rule')} and {count(len(c.freezes), 'freeze')}" for c in configs]
    parts = parts if len(parts) <= 1 else [count(len(parts), "config")]
    parts += ["the chart's values with no config"] if found.values else []
    others = found.objects - found.config_objects - len(checked.flippers) - len(checked.opted_in)
    counted = {"Flipper": len(checked.flippers), "opted-in workload": len(checked.opted_in), "other object": others}
    return ", ".join(parts + [count(number, noun) for noun, number in counted.items() if number])
