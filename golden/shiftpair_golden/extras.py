"""Libraries that only some users install."""

from collections.abc import Iterator
from contextlib import contextmanager

from shiftpair_golden.errors import ToolError


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into the command that mends it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ToolError(
            f"this needs the '{extra}' extra, and {error.name} is not installed. "
            f"Install shiftpair again with it. In a clone, that is: pip install '.[{extra}]'"
        ) from None
