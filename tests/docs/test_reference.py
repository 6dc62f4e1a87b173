"""The reference tables agree with the code, and the examples are what they claim to be."""

import re
import shlex
from pathlib import Path

import pytest
import yaml

from harness.running import ticker
from tests.support.metrics import families
from ticker.cli.main import cli
from ticker.config import model
from ticker.config.written import check_file
from ticker.core.decide import gates
from ticker.core.objects.record_format import STORED_TYPES
from ticker.core.policy.keys import KEYS, Context, Policy
from ticker.core.values import names
from ticker.core.values.cron import parse_cron
from ticker.core.values.durations import parse_duration
from ticker.core.values.instants import parse_instant
from ticker.core.values.reasons import Happening, Reason
from ticker.core.values.text import Invalid
from ticker.core.values.windows import parse_windows
from tools import diagram

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def table(page, header):
    """The rows of each table under this header, as the code spans of the first cell and then the other cells."""
    found = re.findall(rf"^\| {re.escape(header)}.*\n\|[-|]+\n((?:\|.*\n)+)", (ROOT / "docs" / page).read_text(), re.M)
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for block in found for line in block.splitlines()]
    return {key: cells[1:] for cells in rows for key in re.findall("`(.+?)`", cells[0]) or cells[:1]}


def blocks(language):
    return [
        block for page in PAGES for block in re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)
    ]


def test_config_keys_and_defaults():
    rows = {key: cells[0].strip("`") for key, cells in table("config.md", "Key | Default").items()}
    for name, key in KEYS.items():
        shown = rows.pop(name)
        assert (None if (name, shown) == ("cron", "none") else key.parse(shown, Context())) == getattr(
            Policy(), key.attribute
        ), name
    actual = model.Config().model_dump(mode="json", by_alias=True, include={"limits", "periods", "history"})
    assert rows == {f"{part}.{key}": str(value).lower() for part in actual for key, value in actual[part].items()}
    assert set(table("config.md", "Match key")) == {field.alias for field in model.Match.model_fields.values()}
    keys = {value for value in vars(names).values() if isinstance(value, str) and re.search(r"\.io/[^=]+$", value)}
    assert set(table("config.md", "Name | Kind")) == keys | {"ticker.io/<policy-key>"}


def test_accepted_and_refused_forms():
    parsers = {"Duration": parse_duration, "Time": parse_instant, "Cron": parse_cron, "Windows": parse_windows}
    rows = table("config.md", "Type | Accepted")
    assert rows.keys() == parsers.keys()
    for name, (accepted, refused) in rows.items():
        assert all(parsers[name](text) is not None for text in re.findall("`(.+?)`", accepted))
        for text in re.findall("`(.+?)`", refused):
            with pytest.raises(Invalid):
                parsers[name](text)


def test_reasons_and_events():
    documented = list(table("reasons.md", "Reason | Meaning"))
    assert sorted(documented) == sorted(Reason)
    assert sorted(table("reasons.md", "Event")) == sorted(Happening)
    assert documented[4:-1] == list(dict.fromkeys(gate.reason for gate in gates.GATES))


def test_commands_and_flags():
    assert table("commands.md", "Command").keys() == cli.commands.keys()
    rows, text = table("commands.md", "Flag"), (ROOT / "docs" / "commands.md").read_text()
    options = {option.opts[0]: option for option in cli.commands["run"].params if not option.hidden}
    assert rows.keys() == options.keys()
    for name, option in options.items():
        assert option.envvar == "TICKER_" + name[2:].upper().replace("-", "_")
        if option.show_default and not option.is_flag:
            assert rows[name][0] == f"`{option.default}`"
    for command in cli.commands.values():
        for option in command.params:
            assert option.param_type_name == "argument" or any(
                re.search(rf"[` ]{name}\b", text) for name in option.opts
            )


def test_metrics_alerts_and_the_record():
    exported = {family.name + "_total" * (family.type == "counter") for family in families()}
    assert set(table("operations.md", "Metric")) == {name for name in exported if name.startswith("ticker_")}
    rules = yaml.safe_load((ROOT / "manifests/chart/files/alerts.yaml").read_text())["groups"][0]["rules"]
    assert re.findall("^### (.*)", (ROOT / "docs/operations.md").read_text(), re.M) == [rule["alert"] for rule in rules]
    assert set(table("architecture.md", "Field")) == set(STORED_TYPES)


def test_the_diagram_of_states_is_current():
    for path, content in diagram.render().items():
        assert "stateDiagram" in content
        assert path.read_text() == content, "run make generate"


def test_every_config_in_the_docs_is_valid():
    checked = 0
    for block in blocks("yaml"):
        document = yaml.safe_load(block)
        if "config" in document:
            checked += len(check_file(yaml.safe_dump(document["config"]).encode()))
        elif document.keys() <= model.Config.model_fields.keys() or document.get("kind") == "Flipper":
            checked += len(check_file(block.encode()))
    assert checked >= 5


def test_the_plan_that_is_shown_is_the_one_printed(monkeypatch):
    monkeypatch.chdir(ROOT)
    shown = [block.split("\n", 1) for block in blocks("console") if block.startswith("$ ticker plan -f")]
    assert shown
    for command, output in shown:
        assert ticker(*shlex.split(command)[2:], env={"COLUMNS": "120"}).stdout.startswith(output)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall("^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    manual = (ROOT / "README.md").read_text().split("## Manual")[1]
    assert sorted(re.findall(r"\]\(docs/(.*?)\)", manual)) == sorted(page.name for page in (ROOT / "docs").glob("*.md"))


def test_the_fine_print_has_the_numbers_of_the_guarantees():
    promised = dict(re.findall(r"^(\d+)\. \*\*(.*?)\*\*", (ROOT / "docs/guarantees.md").read_text(), re.M))
    terms = re.findall(r"^### (\d+)\. (.*)", (ROOT / "docs/fine-print.md").read_text(), re.M)
    assert terms
    for number, title in terms:
        assert re.sub(r"\[(.*?)\]\(.*?\)", r"\1", promised[number]).rstrip(".,") == title
