"""Runs the command line as `python -m redshank`."""

from redshank._cli.app import main

main()
