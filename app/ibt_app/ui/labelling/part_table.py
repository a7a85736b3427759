"""The list of parts in Label mode."""

from collections.abc import Collection, Mapping, Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QAbstractItemView, QTreeWidgetItem, QWidget

from ibt_app.ui.theme import icon, theme
from ibt_app.ui.widgets.basics import tooltip
from ibt_app.ui.widgets.legend import Legend
from ibt_core.parts import Part

_NAME, _LOCK = 0, 3


class PartTable(Legend):
    """The selected row is the part that the tools paint."""

    chosen = Signal(int)
    renamed = Signal(int, str)
    lock_toggled = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._locked: Collection[int] = ()
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.currentItemChanged.connect(self._current_changed)

    def show_parts(
        self, parts: Sequence[Part], counts: Mapping[int, int], locked: Collection[int], chosen: Part | None
    ) -> None:
        if self.state() == QAbstractItemView.State.EditingState:
            return
        self._locked, scrolled = locked, self.verticalScrollBar().value()
        # A part stays hidden when it is renamed or recoloured.
        hidden = self.hidden & {part.id for part in parts}
        self.blockSignals(True)
        keys = [str(place + 1) * (place < 9) for place in range(len(parts))]
        points = [_short(counts.get(part.id, 0)) for part in parts]
        self.set_parts(parts, {"Key": keys, "Points": points, " ": [""] * len(parts)})
        for item, part in self._rows():
            item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
            item.setToolTip(_NAME, tooltip(f"{part.name}\nDouble-click to rename; right-click for more"))
            item.setToolTip(_LOCK, "Lock or unlock")
            if part == chosen:
                self.setCurrentItem(item)
        self.set_hidden(hidden)
        self.verticalScrollBar().setValue(scrolled)
        self.blockSignals(False)
        self.setVisible(bool(parts))

    def rename_current(self) -> None:
        if (item := self.currentItem()) is not None:
            self.editItem(item, _NAME)

    def commitData(self, editor: QWidget) -> None:
        # The name comes back through `show_parts` if it is accepted.
        if (part := self.current_part()) is not None:
            self.renamed.emit(part.id, editor.property("text"))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        # Hiding or locking a part is no wish to paint with it, so the row is not selected.
        cell = self.indexAt(event.position().toPoint())
        if event.button() != Qt.MouseButton.LeftButton or cell.column() < _LOCK:
            super().mousePressEvent(event)
        elif cell.column() == _LOCK:
            self.lock_toggled.emit(self.parts[cell.row()].id)
        else:
            self.toggle(self.parts[cell.row()].id)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.indexAt(event.position().toPoint()).column() == _NAME:
            self.rename_current()
        else:
            self.mousePressEvent(event)

    def _clicked(self, item: QTreeWidgetItem, place: int) -> None:
        """The press has dealt with it."""

    def _rows(self) -> list[tuple[QTreeWidgetItem, Part]]:
        items = (self.topLevelItem(row) for row in range(self.topLevelItemCount()))
        return [(item, part) for item, part in zip(items, self.parts, strict=False) if item is not None]

    def _current_changed(self) -> None:
        if (part := self.current_part()) is not None:
            self.chosen.emit(part.id)

    def _show_eyes(self) -> None:
        super()._show_eyes()
        locks = icon("lock-open-variant-outline", theme().faint), icon("lock", theme().warning)
        for item, part in self._rows():
            item.setIcon(_LOCK, locks[part.id in self._locked])


def _short(count: int) -> str:
    """Leaves the names their room."""
    return (
        f"{count:,}" if count < 10**5 else f"{count / 1e3:.0f} k" if count < 10**6 else f"{count / 1e6:.1f} M"
    )
