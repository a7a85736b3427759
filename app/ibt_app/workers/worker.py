"""A thread that owns one child process and runs tasks in it, in order."""

import logging
import multiprocessing
import time
from collections.abc import Callable, Mapping
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from queue import SimpleQueue
from typing import Any, Concatenate

import psygnal
from PySide6.QtCore import QObject, Qt, QThread, Signal

from ibt_app.workers.channel import receive, send
from ibt_app.workers.child import Link, Request, kill_descendants, serve

log = logging.getLogger(__name__)


class Call:
    """One task on its way. Its signals fire on the window's thread, and none but `ended` after `cancel`."""

    progressed = psygnal.Signal(float, str)
    reported = psygnal.Signal(object)
    succeeded = psygnal.Signal(object)
    failed = psygnal.Signal(str)
    """Carries a message for the user."""
    ended = psygnal.Signal()
    """Once, last, however it went."""

    def __init__(self, request: Request) -> None:
        self.request: Request | None = request
        self.outbox: SimpleQueue[object] = SimpleQueue()
        self.active = True
        self.cancelled = False

    def tell(self, message: object) -> None:
        """Put `message` in the running task's `Link.told`."""
        self.outbox.put(message)

    def cancel(self) -> None:
        if self.active:
            self.cancelled = True
            self._end()

    def deliver(self, kind: str, content: Any) -> None:
        if not self.active:
            return
        if kind == "progress":
            self.progressed.emit(*content)
        elif kind == "report":
            self.reported.emit(content)
        else:
            self.active = False
            try:
                (self.succeeded if kind == "result" else self.failed).emit(content)
            finally:
                self._end()

    def _end(self) -> None:
        self.active = False
        self.ended.emit()
        # Whoever keeps a finished call must not keep the scan that its listeners closed over.
        for signal in (self.progressed, self.reported, self.succeeded, self.failed, self.ended):
            signal.disconnect()


class Worker(QThread):
    """The child starts with the first task, stays warm, and is replaced when it dies."""

    _heard = Signal(object)

    def __init__(
        self,
        name: str,
        parent: QObject | None = None,
        *,
        niceness: int = 5,
        patience: float = 5.0,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        """`patience`: the seconds that a cancelled task has to notice before its process is killed."""
        super().__init__(parent)
        self.name = name
        self._child_settings = (niceness, dict(environment or {}))
        self._patience = patience
        self._queue: SimpleQueue[Call | None] = SimpleQueue()
        self._calls: list[Call] = []
        self._child: tuple[BaseProcess, Connection] | None = None
        self._stopping = False
        self._heard.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def pid(self) -> int | None:
        child = self._child
        return child[0].pid if child else None

    @property
    def busy(self) -> bool:
        return any(call.active for call in self._calls)

    def call(self, task: Callable[Concatenate[Link, ...], Any], *args: Any, **kwargs: Any) -> Call:
        """Run `task(link, *args, **kwargs)` in the child. `task` is a top-level function, free of Qt."""
        call = Call(Request(task, args, kwargs))
        self._calls = [*(earlier for earlier in self._calls if earlier.active), call]
        self._queue.put(call)
        if not self.isRunning() and not self._stopping:
            self.start()
        return call

    def stop(self) -> None:
        """Cancel every task, and wait until the child and the thread are gone."""
        self._stopping = True
        for call in self._calls:
            call.cancel()
        self._queue.put(None)
        while not self.wait(20):
            self._kill_child()

    def run(self) -> None:
        while (call := self._queue.get()) is not None:
            if not call.cancelled and not self._stopping:
                self._heard.emit((call, *self._outcome(call)))
            call.request = None
        self._retire_child()

    def _outcome(self, call: Call) -> tuple[str, object]:
        try:
            if self._child is None or not self._child[0].is_alive():
                self._retire_child()
                self._child = self._start_child()
            return self._converse(call, self._child[1])
        except (EOFError, OSError):
            code = self._retire_child()
            if not call.cancelled:
                log.warning("The %s process ended with code %s", self.name, code)
            return "error", (
                f"The {self.name} process stopped unexpectedly, perhaps for lack of memory. "
                "Your work is safe, and you can try again."
            )
        except Exception as error:
            log.exception("A %s task could not be passed on", self.name)
            self._retire_child()
            return "error", f"Unexpected {type(error).__name__}: {error}"

    def _converse(self, call: Call, connection: Connection) -> tuple[str, object]:
        send(connection, ("run", call.request))
        deadline = None
        while True:
            while not call.outbox.empty():
                send(connection, ("tell", call.outbox.get()))
            if call.cancelled and deadline is None:
                deadline = time.monotonic() + self._patience
                send(connection, ("cancel", None))
            if deadline is not None and time.monotonic() > deadline:
                self._retire_child()
                return "error", "Cancelled."
            if not connection.poll(0.03):
                continue
            kind, content = receive(connection)
            if kind == "result":
                return kind, content
            if kind == "error":
                message, trace = content
                if trace:
                    log.error("A %s task failed\n%s", self.name, trace)
                return kind, message
            self._heard.emit((call, kind, content))

    def _start_child(self) -> tuple[BaseProcess, Connection]:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=serve, args=(theirs, *self._child_settings), daemon=True)
        process.start()
        theirs.close()
        return process, ours

    def _kill_child(self) -> None:
        child = self._child
        if child is not None and child[0].pid is not None and child[0].exitcode is None:
            kill_descendants(child[0].pid)
            child[0].kill()

    def _retire_child(self) -> int | None:
        if self._child is None:
            return None
        self._kill_child()
        (process, connection), self._child = self._child, None
        process.join()
        connection.close()
        return process.exitcode

    def _deliver(self, heard: tuple[Call, str, object]) -> None:
        call, kind, content = heard
        call.deliver(kind, content)
