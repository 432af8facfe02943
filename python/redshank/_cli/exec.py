"""`redshank exec`."""

import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

import redshank
from redshank._cli.terminal import print_json, printable
from redshank._cli.watcher import watching
from redshank._stand_in import distribution

# As in a shell.
_CANNOT_RUN, _NOT_FOUND = 126, 127

Command = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="COMMAND", help="The program and its arguments, after --.", show_default=False
    ),
]

Json = Annotated[
    bool,
    typer.Option("--json", help="Run nothing, and print the variables that a program would get."),
]


def exec_command(command: Command = None, *, as_json: Json = False) -> None:
    """Run a program that uses ONNX Runtime on Redshank instead."""
    if as_json == bool(command):
        raise typer.BadParameter("Give either a COMMAND or --json.")
    if command:
        _run(command)
    else:
        print_json({"environment": _substitutions()})


def _run(command: list[str]) -> None:
    environment = os.environ | _substitutions()

    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)

    with watching() as variables:
        try:
            # The command takes over this process, and with it the signals and the exit status.
            os.execvpe(command[0], command, environment | variables)
        except OSError as error:
            print(printable(f"redshank: {command[0]}: {error.strerror}."), file=sys.stderr)
            status = _NOT_FOUND if isinstance(error, FileNotFoundError) else _CANNOT_RUN
            raise typer.Exit(status) from None


def _substitutions() -> dict[str, str]:
    """The variables that put Redshank in front, for Python and for the dynamic loader."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    if any(separator in str(cache) for separator in ": "):
        raise ValueError(
            f"Nothing can be preloaded from {cache}, as its path has a space or a colon. "
            "Set XDG_CACHE_HOME to another folder."
        )
    try:
        # The folder is kept, since the command's children may outlive it.
        folder = distribution.link_folder(cache / "redshank" / "stand-in")
    except PermissionError as error:
        raise ValueError(
            f"Cannot write in {cache}. Set XDG_CACHE_HOME to another folder."
        ) from error

    engine = folder / distribution.ENGINE
    library = engine / "redshank" / "ort" / Path(redshank.library_path()).name
    return {
        "PYTHONPATH": _search_path(folder, engine, os.environ.get("PYTHONPATH")),
        # A sanitizer's runtime refuses to be anything but first.
        "LD_PRELOAD": _search_path(os.environ.get("LD_PRELOAD"), library),
    }


def _search_path(*entries: Path | str | None) -> str:
    return ":".join(str(entry) for entry in entries if entry)
