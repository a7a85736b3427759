"""Writes that either finish or leave the old file as it was."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ibt_core.errors import FileError


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path`, with its suffixes, that replaces `path` when the block ends well."""
    target = path.resolve()
    draft = target.with_name(f".ibt-{secrets.token_hex(6)}{''.join(path.suffixes[-2:])[-32:]}")
    try:
        if target.exists() and not os.access(target, os.W_OK):
            raise FileError(path, "is read-only")
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise FileError(path, f"cannot be written: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            draft.unlink()
