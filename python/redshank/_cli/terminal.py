"""Prints results. Text that comes from a model is never taken as markup or as control codes."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from redshank._files import format_json

_STATUS_PREFIX = re.compile(r"\[ONNXRuntimeError\] : \d+ : \w+ : ")


def printable(text: str) -> str:
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def describe_error(error: Exception) -> str:
    """The cause on one line, without the status code that API callers match on."""
    if isinstance(error, OSError) and error.filename is not None:
        message = f"{error.filename}: {error.strerror}."
    else:
        message = _STATUS_PREFIX.sub("", str(error)) or type(error).__name__
    return printable(" ".join(message.split()))


def warn(message: str) -> None:
    print(f"redshank: warning: {printable(message)}", file=sys.stderr, flush=True)


def format_shape(shape: Iterable[int | str | None]) -> str:
    return f"({','.join('?' if size is None else str(size) for size in shape)})"


def format_milliseconds(seconds: float) -> str:
    """At least three significant digits, down to a microsecond."""
    milliseconds = seconds * 1e3
    decimals = sum(milliseconds < limit for limit in (100, 10, 1, 0.1))
    return f"{milliseconds:.{decimals}f}"


def print_table(
    labels: Sequence[str], figures: Sequence[str], rows: Iterable[Sequence[str]]
) -> None:
    """Prints left-aligned `labels` columns, then right-aligned `figures` columns."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in labels:
        table.add_column(heading)
    for heading in figures:
        table.add_column(heading, justify="right")
    for row in rows:
        table.add_row(*map(printable, row))

    # No width limit: a long line can be scrolled or searched, but a cropped figure is lost.
    Console(markup=False, emoji=False, highlight=False, width=sys.maxsize).print(table)


def print_json(document: object) -> None:
    print(format_json(document))


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Yields a function that shows what is being done, on one passing line of a terminal."""
    # It has no thread to refresh it, since that would disturb what is being timed.
    console = Console(stderr=True)
    with Live(console=console, transient=True, auto_refresh=False, redirect_stdout=False) as line:
        yield lambda text: line.update(Text(printable(text), no_wrap=True), refresh=True)
