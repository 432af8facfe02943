"""How many threads the image functions use."""

from typing import cast

from redshank import _core


def set_num_threads(threads: int) -> None:
    """For the whole process. 0 counts the available cores. Results are the same for any number."""
    _core.vision.set_num_threads(threads)


def get_num_threads() -> int:
    """The threads that a call may use."""
    return cast(int, _core.vision.get_num_threads())
