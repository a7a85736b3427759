"""What becomes of a working job when the user closes the window."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QMessageBox

from ibt_app.ui.studio import Studio
from ibt_app.ui.training.queue import JobQueue

_Role = QMessageBox.ButtonRole


class CloseGuard:
    def __init__(self, studio: Studio, queue: JobQueue) -> None:
        self._studio, self._queue = studio, queue
        studio.close_guards.append(self._may_close)
        queue.ended.connect(self._close_if_wanted)

    def _may_close(self) -> bool:
        queue, job = self._queue, self._queue.current
        if job is None:
            return True
        box = self._box("Training Is Running", f"{job.name} is still training.")
        waiting = f" Jobs still in the queue: {len(queue.waiting)}; they will not start." * bool(
            queue.waiting
        )
        box.setInformativeText("Stopping saves it, and you can resume it from the same step later." + waiting)
        stop = box.addButton("Stop and Close", _Role.AcceptRole)
        later = box.addButton("Close When Finished", _Role.ActionRole)
        box.setEscapeButton(box.addButton("Keep Working", _Role.RejectRole))
        box.setDefaultButton(stop)
        box.exec()
        box.deleteLater()
        if box.clickedButton() is later:
            queue.pause(False)
            text = "The window will close when training has finished."
            self._studio.banner.post("closing", text, "info", {"Stay Open": lambda: None})
            self._close_if_wanted()
        elif box.clickedButton() is stop:
            self._stop_and_wait()
            return True
        return False

    def _stop_and_wait(self) -> None:
        queue = self._queue
        for job in list(queue.waiting):
            queue.stop(job)
        if queue.current is None:
            return
        box = self._box("Stopping", f"Saving {queue.current.name}…")
        box.addButton("Close Now", _Role.RejectRole).setToolTip("The run keeps its last checkpoint")
        queue.stop(queue.current)
        queue.ended.connect(saved := lambda: box.done(0))
        box.exec()
        queue.ended.disconnect(saved)
        box.deleteLater()

    def _close_if_wanted(self) -> None:
        """The wish stands for as long as its message does. A failure must be seen, so it keeps the window."""
        banner = self._studio.banner
        if "closing" in banner.messages and self._queue.current is None:
            banner.dismiss("closing")
            QTimer.singleShot(0, self._studio.window, lambda: banner.errors or self._studio.window.close())

    def _box(self, title: str, text: str) -> QMessageBox:
        box = QMessageBox(self._studio.window, textFormat=Qt.TextFormat.PlainText, text=text)
        box.setWindowTitle(title)
        return box
