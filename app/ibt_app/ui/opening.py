"""Opens files, folders and the scans of a data set, off the window's thread."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from psygnal import Signal

from ibt_app.state.display import DisplayPoints
from ibt_app.state.document import Document, Source
from ibt_app.state.session import Session
from ibt_app.ui.widgets.banner import Banner
from ibt_app.ui.widgets.status import StatusBar
from ibt_app.workers import mapped, reading
from ibt_app.workers.worker import Call, Worker
from ibt_core.cloud import Cloud
from ibt_core.datasets import Dataset, Scan


class Opener:
    """The last request wins. What is open stays until there is a picture of its successor."""

    opened = Signal(Path)
    """A file or folder that the user named has opened."""
    scan_failed = Signal(object, str)
    """A `Source` could not be read, and why."""
    previewed = Signal(object)
    """The `DisplayPoints` of what has been read of a slow file, or None when that picture should go."""

    def __init__(self, session: Session, worker: Worker, banner: Banner, status: StatusBar) -> None:
        self._session, self._banner, self._status = session, banner, status
        self.worker = worker
        self.scratch = mapped.new_folder()
        self.leave_guards: list[Callable[[], bool]] = []
        """Each is asked just before the open scan is replaced or closed, and may refuse."""
        self.wanted: Source | None = None
        """The scan last asked for: open, on its way, or unreadable."""
        self._call: Call | None = None

    @property
    def busy(self) -> bool:
        return self._call is not None and self._call.active

    def warm_up(self) -> None:
        self.worker.call(reading.warm_up)

    def open_path(self, path: Path) -> None:
        """A scan, a file of many shapes or a folder."""
        self._begin(self.worker.call(reading.list_scans, path), path.name, self._listed)

    def open_sample(self, name: str) -> None:
        self._begin(self.worker.call(reading.make_sample, name), f"the {name}", self._listed)

    def open_scan(self, scan: Scan) -> None:
        """One scan of the open data set."""
        assert self._session.dataset is not None
        self.open_source(Source(self._session.dataset.only([scan]), scan))

    def open_source(self, source: Source, alone: bool = False) -> None:
        """With `alone`, the open data set closes once the scan has been read."""
        self.wanted = source
        call = self.worker.call(reading.read_scan, source, Path(self.scratch.name))
        self._begin(call, source.name, partial(self._read, source, alone))
        call.reported.connect(self._preview)
        call.ended.connect(self._end_preview)
        call.failed.connect(lambda cause: self.scan_failed.emit(source, cause))

    def reload(self) -> None:
        if self._session.document is not None:
            self.open_source(self._session.document.source)

    def close(self) -> None:
        self._abandon()
        if self._may_leave():
            self.wanted = None
            self._session.set_document(None)
            self._session.set_dataset(None)

    def _abandon(self) -> None:
        self._banner.dismiss("open")
        if self._call is not None:
            self._call.cancel()

    def _begin(self, call: Call, name: str, then: Callable[..., None]) -> None:
        self._abandon()
        self._call = self._status.track(call, f"Reading {name}")
        call.succeeded.connect(lambda result: then(result))
        call.failed.connect(lambda cause: self._banner.post("open", cause, "error"))

    def _may_leave(self) -> bool:
        return self._session.document is None or all(guard() for guard in self.leave_guards)

    def _listed(self, dataset: Dataset) -> None:
        if len(dataset.scans) == 1 and dataset.path.is_file():
            self.open_source(Source(dataset, dataset.scans[0]), alone=True)
        elif self._may_leave():
            self.wanted = None
            self._session.set_document(None)
            self._session.set_dataset(dataset)
            self.opened.emit(dataset.path)
            if dataset.notes:
                self._banner.post("dataset", " ".join(dataset.notes), "warning")
            # The scan list may already have chosen which scan comes first.
            if self.wanted is None and dataset.scans:
                self.open_scan(dataset.scans[0])

    def _preview(self, display: DisplayPoints) -> None:
        document = self._session.document
        if document is not None and self.wanted is not None and document.source.scan == self.wanted.scan:
            return  # A reload keeps its picture.
        if not self._may_leave():
            self._stay()
            return
        if document is not None:
            self._session.set_document(None)
        self.previewed.emit(display)

    def _end_preview(self) -> None:
        if self._session.document is None:
            self.previewed.emit(None)

    def _stay(self) -> None:
        self._abandon()
        self.wanted = self._session.document.source if self._session.document else None

    def _read(self, source: Source, alone: bool, result: tuple[Cloud, DisplayPoints, str]) -> None:
        if not self._may_leave():
            self._stay()
            return
        document, before = Document(source, *result), self._session.document
        if before is not None and before.source.scan == source.scan:
            document.chosen_category, document.chosen_up = before.chosen_category, before.chosen_up
        if alone:
            self._session.set_dataset(None)
            self.opened.emit(source.path)
        self._session.set_document(document)
