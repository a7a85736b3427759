"""How long work tells its caller how far it has come."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the share that is done (0 to 1) and the step's name. It may raise to cancel the work."""


def no_progress(fraction: float, step: str) -> None:
    """The default for callers that do not listen."""
