"""Assembles the commands, and turns their failures into one line."""

import io
import sys
from typing import Annotated

import typer

import redshank
from redshank._cli.bench import bench
from redshank._cli.convert import convert
from redshank._cli.exec import exec_command
from redshank._cli.info import info
from redshank._cli.inspect import inspect
from redshank._cli.profile import profile
from redshank._cli.run import run
from redshank._cli.terminal import describe_error
from redshank._cli.tune import tune
from redshank._cli.verify import verify
from redshank._cli.wheel import wheel

app = typer.Typer(
    help="Run, check, time and convert models, and stand in for ONNX Runtime.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (run, inspect, verify, profile, bench, tune, convert, info):
    app.command()(command)
app.command("exec", context_settings={"allow_interspersed_args": False})(exec_command)
app.command()(wheel)


def _print_version(requested: bool) -> None:
    if requested:
        print(f"redshank {redshank.__version__}")
        raise typer.Exit


@app.callback()
def _global_options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name may not suit the locale.
    try:
        app(arguments, prog_name="redshank")
    except Exception as error:  # ONNX Runtime's exception classes share no narrower base.
        print(f"redshank: {describe_error(error)}", file=sys.stderr)
        sys.exit(1)
