"""`ticker check`."""

from pathlib import Path

from ticker.cli.inputs import files
from ticker.cli.output.terminal import count, note, print_json, say
from ticker.config.manifests import check_file
from ticker.config.problems import Refused


def main(file: Path, output: str) -> int:
    try:
        results = check_file(files.read(file))
    except Refused as refused:
        for problem in refused.problems:
            note(f"{files.shown(file)}: {problem}")
        return 1
    if output == "json":
        print_json(results[0][1] if len(results) == 1 else [normal for _, normal in results])
        return 0
    found = [
        f"a config with {count(len(config.rules), 'rule')} and {count(len(config.freezes), 'freeze')}"
        for config, _ in results
        if config
    ]
    flippers = [count(len(results) - len(found), "Flipper")] if len(results) > len(found) else []
    say(f"{files.shown(file)} is valid: {', '.join(found + flippers)}")
    return 0
