"""What the window lends to its modes, docks and controllers."""

from collections.abc import Callable, Mapping

from psygnal import Signal
from PySide6.QtWidgets import QMainWindow, QStackedWidget

from ibt_app.scene.viewport import Viewport
from ibt_app.state.labelling import Labelling
from ibt_app.state.session import Session
from ibt_app.ui.actions import Actions
from ibt_app.ui.opening import Opener
from ibt_app.ui.predicting import Predictor
from ibt_app.ui.settings import Settings
from ibt_app.ui.theme import apply_theme
from ibt_app.ui.widgets.banner import Banner
from ibt_app.ui.widgets.status import StatusBar
from ibt_app.workers.worker import Worker
from ibt_core.datasets import Scan


class Studio:
    closing = Signal()
    """The window is closing for good: stop timers and release locks. The workers end right after."""

    def __init__(self, window: QMainWindow) -> None:
        self.window = window
        """Only for use as a dialog's parent."""
        self.settings = Settings()
        apply_theme("light" if self.settings.value("theme") == "light" else "dark")
        self.session = Session()
        self.actions = Actions(window)
        self.viewport = Viewport()
        self.stage = QStackedWidget()
        """Holds the viewport or the start screen, under the banner."""
        self.banner = Banner(self.stage)
        self.status = StatusBar()
        self.close_guards: list[Callable[[], bool]] = []
        """Each is asked before the window closes, and may refuse."""
        self.edited_labels: Callable[[], Labelling | None] = lambda: None
        """The open scan's labels as the user has edited them, saved or not. Label mode provides it."""
        self.listed_scans: Callable[[], list[Scan]] = list
        """The open folder's scans, as filtered and ordered. The Scans dock provides it."""
        self._workers: list[Worker] = []
        # Connected first, so that nobody's message about the new scan goes with the old one's.
        self.session.document_changed.connect(self.banner.dismiss_for_scan)
        self.opener = Opener(
            self.session, self.new_worker("reading", niceness=0, patience=0.4), self.banner, self.status
        )
        self.predictor = Predictor(
            self.session, self.new_worker("inference", niceness=10, patience=20), self.banner, self.status
        )

    def new_worker(
        self,
        name: str,
        *,
        niceness: int = 5,
        patience: float = 5.0,
        environment: Mapping[str, str] | None = None,
    ) -> Worker:
        """A worker that ends with the window at the latest. Its child starts with its first task."""
        worker = Worker(name, niceness=niceness, patience=patience, environment=environment)
        self._workers = [*(other for other in self._workers if not other.isFinished()), worker]
        return worker

    def stop_workers(self) -> None:
        for worker in self._workers:
            worker.stop()
        self.opener.scratch.cleanup()
