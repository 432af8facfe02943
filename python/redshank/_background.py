"""The threads that `run_async` uses. The interpreter waits for their work before it exits."""

import functools
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from concurrent.futures import Executor


def submit(task: Callable[[], None]) -> None:
    _executor().submit(_report_failure_of, task)


def _report_failure_of(task: Callable[[], None]) -> None:
    """The executor would keep an exception in a future that nobody reads."""
    try:
        task()
    except Exception as error:
        sys.excepthook(type(error), error, error.__traceback__)


@functools.cache
def _executor() -> "Executor":
    # Imported late: it is slow, and few programs need it.
    from concurrent.futures import ThreadPoolExecutor  # noqa: PLC0415

    return ThreadPoolExecutor(thread_name_prefix="redshank")


# A child process has none of its parent's threads.
os.register_at_fork(after_in_child=_executor.cache_clear)
