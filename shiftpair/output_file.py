"""A file of predictions lies in no project, so its hash is kept in a hidden file beside it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from shiftpair.files import file_digest, partial_of, replacing, sidecar, was_edited, write_all
from shiftpair_golden.errors import InputError, require


@contextmanager
def replacing_ours(path: Path, *, force: bool) -> Iterator[BinaryIO]:
    """As `replacing`. Without `force`, the old content must be what an earlier call wrote."""
    target = Path(os.path.realpath(path))
    record = sidecar(target, "sha256")

    def replaceable() -> list[str]:
        """The hash of what is there now, if it is ours."""
        require(path.is_file() or not path.exists(), f"{path} is not a file. Use another name")
        # Scripts often make an empty file, to get a name.
        if not path.exists() or not path.stat().st_size:
            return []
        now = file_digest(path)
        if record.exists() and now.encode() in record.read_bytes().split():
            return [now]
        if force:
            return []
        if record.exists():
            raise was_edited(path)
        raise InputError(
            f"{path} exists, and holds no predictions that shiftpair has a record of. "
            "Move it, or add --force to replace it"
        )

    replaceable()
    with replacing(path) as file:
        yield file
        file.close()
        # A run may be killed before the rename, so both contents count as ours until it is over.
        new = file_digest(partial_of(target))
        write_all({record: "\n".join([new, *replaceable()]).encode()})
    write_all({record: new.encode()})
