"""How long work tells its caller how far it has come."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the share that is done (0 to 1) and the step's name. It may raise to cancel the work."""


def no_progress(fraction: float, step: str) -> None:
    """The default for callers that do not listen."""


def duration_text(seconds: float) -> str:
    """A time to the precision that an estimate deserves."""
    if seconds < 59.5:
        return f"{seconds:.0f} s"
    if seconds < 595:
        minutes, rest = divmod(round(seconds / 5) * 5, 60)
        return f"{minutes} min {rest} s" if rest else f"{minutes} min"
    if seconds < 5400:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 48 * 3600 else f"{seconds / 86400:.0f} days"
