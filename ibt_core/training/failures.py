"""Turning what goes wrong in a run into a message that says what to do."""

import errno

from ibt_core.errors import FileError, IbtError
from ibt_core.inference.devices import is_out_of_memory
from ibt_core.runs.folder import Run
from ibt_core.runs.settings import Settings


class Diverged(Exception):
    """The loss, a gradient or a weight is no longer a finite number."""


def explain(error: Exception, run: Run, settings: Settings) -> IbtError | None:
    """The error for the user, or None for one that they can do nothing about."""
    safe = " The last checkpoint is safe." if run.last.is_file() else ""
    cause = error.__cause__ if isinstance(error, FileError) else error
    if isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return FileError(run.path, f"the disk is full. Free about 100 MB there, then resume the run.{safe}")
    if isinstance(error, OSError):
        return FileError(
            error.filename or run.path, f"{error.strerror}. Mend that, then resume the run.{safe}"
        )
    if isinstance(error, Diverged):
        return IbtError(
            "The loss became NaN. Resume the run with a lower learning rate, such as "
            f"--learning-rate {settings.learning_rate / 4:.2g}.{safe}"
        )
    if isinstance(error, MemoryError) or (
        isinstance(error, RuntimeError) and (is_out_of_memory(error) or "DefaultCPUAllocator" in str(error))
    ):
        smaller = (
            f"resume the run with a smaller batch, such as --batch-size {max(settings.batch_size // 2, 2)}"
        )
        advice = smaller if settings.batch_size > 2 else "start a run with fewer --points"
        return IbtError(f"Training ran out of memory. Close other programs, or {advice}.{safe}")
    return error if isinstance(error, IbtError) else None
