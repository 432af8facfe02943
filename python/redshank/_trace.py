"""Leaves evidence that Redshank was the one answering, as the C library does."""

import os
from contextlib import suppress

VARIABLE = "REDSHANK_TRACE"


def record_session() -> None:
    """Appends a line to the file that the variable names, if it names one that can be written."""
    if path := os.environ.get(VARIABLE):
        with suppress(OSError), open(path, "a", encoding="utf-8") as file:
            file.write(f"process {os.getpid()} created a session through Python\n")
