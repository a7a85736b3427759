"""The child's side of a worker: run one task after another until the window goes."""

import os
import signal
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any, NamedTuple

import psutil

from ibt_app.workers.channel import receive, send
from ibt_core.errors import IbtError


class Request(NamedTuple):
    task: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


class Cancelled(BaseException):
    """Not an Exception, so that a task which carries on past bad files does not carry on past this."""


class Link:
    """A task's line to the window: the first argument of every task."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._last_progress = (0.0, "")
        self.cancelled = False
        self.told: SimpleQueue[Any] = SimpleQueue()
        """What the window has said through `Call.tell`."""

    def progress(self, fraction: float, step: str) -> None:
        """An `ibt_core.progress.Progress`. It ends the task once the window has cancelled it."""
        if self.cancelled:
            raise Cancelled
        when, last_step = self._last_progress
        if time.monotonic() - when > 0.1 or step != last_step:
            self._last_progress = (time.monotonic(), step)
            send(self._connection, ("progress", (fraction, step)))

    def report(self, partial: object) -> None:
        """Hand the window a result on the way; it arrives as `Call.reported`."""
        send(self._connection, ("report", partial))


def serve(connection: Connection, niceness: int, environment: dict[str, str]) -> None:
    # Ctrl+C in a terminal reaches the whole process group; the window decides what becomes of its children.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ.update(environment)
    # Threads that spin while they wait take cores from the window, and on a busy machine from each other.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    if niceness:
        with suppress(psutil.Error):
            me = psutil.Process()
            me.nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", None) or min(me.nice() + niceness, 19))
    requests: SimpleQueue[tuple[Link, Request]] = SimpleQueue()
    threading.Thread(target=_listen, args=(connection, requests), daemon=True).start()
    while True:
        _run(connection, *requests.get())


def _listen(connection: Connection, requests: SimpleQueue[tuple[Link, Request]]) -> None:
    link = Link(connection)
    try:
        while True:
            kind, content = receive(connection)
            if kind == "run":
                link = Link(connection)
                requests.put((link, content))
            elif kind == "tell":
                link.told.put(content)
            else:
                link.cancelled = True
            del content
    except (EOFError, OSError):
        pass  # The window has gone, perhaps killed.
    except Exception:
        traceback.print_exc()
    kill_descendants(os.getpid())
    os._exit(0)


def _run(connection: Connection, link: Link, request: Request) -> None:
    try:
        send(connection, ("result", request.task(link, *request.args, **request.kwargs)))
    except Cancelled:
        send(connection, ("error", ("Cancelled.", "")))
    except IbtError as error:
        send(connection, ("error", (str(error), "")))
    except MemoryError:
        send(connection, ("error", ("There is not enough memory. Close other programs and try again.", "")))
    except Exception as error:
        send(connection, ("error", (f"Unexpected {type(error).__name__}: {error}", traceback.format_exc())))


def kill_descendants(pid: int) -> None:
    with suppress(psutil.Error):
        for process in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                process.kill()
