"""Collects comparisons as the rows of a print figure, and writes it."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QPushButton

from ibt_app.ui.evaluating import announce_written
from ibt_app.ui.studio import Studio
from ibt_app.workers import evaluating
from ibt_core.evaluation.comparison import Comparison
from ibt_core.evaluation.figure import FIGURE_SUFFIXES, Strip

MOST_ROWS = 8


class FigureMaker:
    def __init__(
        self, studio: Studio, comparison: Callable[[], Comparison | None], pin_button: QPushButton
    ) -> None:
        self._studio, self._comparison, self._pin_button = studio, comparison, pin_button
        self._worker = studio.new_worker("figure", patience=30)
        self.rows: dict[tuple[Path, int | None], Strip] = {}
        studio.actions.bind("pin_figure", self._toggle)
        studio.actions.bind("export_figure", self._ask_where)
        self.refresh()

    def refresh(self) -> None:
        ready, pinned = self._comparison() is not None, self._key() in self.rows
        self._studio.actions.enable(pinned or (ready and len(self.rows) < MOST_ROWS), "pin_figure")
        self._studio.actions.enable(ready or bool(self.rows), "export_figure")
        count = f" ({len(self.rows)})" if self.rows else ""
        self._pin_button.setText(("In Figure" if pinned else "Add to Figure") + count)

    def export(self, path: Path) -> None:
        """The rows that were added; with none, the open scan."""
        strips = list(self.rows.values()) or [self._strip()]
        call = self._worker.call(evaluating.figure, path, strips)
        announce_written(self._studio, call, f"Drawing {path.name}")
        call.succeeded.connect(self._start_anew)

    def _key(self) -> tuple[Path, int | None] | None:
        document = self._studio.session.document
        return (document.source.path, document.source.scan.shape) if document else None

    def _strip(self) -> Strip:
        document, comparison = self._studio.session.document, self._comparison()
        assert document is not None and comparison is not None
        return Strip.of(
            document.source.scan.name,
            document.display.points,
            self._studio.viewport.camera.axes(),
            comparison,
        )

    def _toggle(self) -> None:
        if (key := self._key()) is not None and self.rows.pop(key, None) is None:
            self.rows[key] = self._strip()
        self.refresh()

    def _start_anew(self) -> None:
        self.rows.clear()
        self.refresh()

    def _ask_where(self) -> None:
        document = self._studio.session.document
        kinds = {f"{suffix[1:].upper()} (*{suffix})": suffix for suffix in FIGURE_SUFFIXES}
        suggestion = str(document.source.dataset.path.with_name("figure.png")) if document else "figure.png"
        name, kind = QFileDialog.getSaveFileName(
            self._studio.window, "Export Figure", suggestion, ";;".join(kinds)
        )
        if name:
            self.export(
                Path(name if name.lower().endswith(FIGURE_SUFFIXES) else name + kinds.get(kind, ".png"))
            )
