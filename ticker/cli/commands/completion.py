"""`ticker completion`."""

from click import get_current_context
from click.shell_completion import shell_complete


def main(shell: str) -> None:
    shell_complete(get_current_context().find_root().command, {}, "ticker", "_TICKER_COMPLETE", f"{shell}_source")
