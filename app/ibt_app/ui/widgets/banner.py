"""Messages that float over the top of the view, each with what to do next."""

import logging
from collections.abc import Callable, Mapping
from functools import partial
from typing import Literal

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QWidget

from ibt_app.ui.theme import icon, theme
from ibt_app.ui.widgets.basics import button, column, icon_button, label

log = logging.getLogger(__name__)

Level = Literal["info", "warning", "error"]
_GLYPHS = {"info": "information-outline", "warning": "alert-outline", "error": "alert-circle-outline"}
_MOST_SHOWN = 3


class Banner(QWidget):
    def __init__(self, over: QWidget) -> None:
        super().__init__(over)
        self._over, self._top = over, 8
        self._notices: dict[str, _Notice] = {}
        self._column = column(self, margin=0)
        over.installEventFilter(self)
        self.hide()

    @property
    def messages(self) -> dict[str, str]:
        """The text of each message that stands, by its key."""
        return {key: notice.text for key, notice in self._notices.items()}

    @property
    def errors(self) -> list[str]:
        return [notice.text for notice in self._notices.values() if notice.property("level") == "error"]

    def post(
        self,
        key: str,
        text: str,
        level: Level = "info",
        buttons: Mapping[str, Callable[[], object]] | None = None,
        *,
        fades: bool = False,
    ) -> None:
        """Replaces the message with the same `key`. A button also dismisses it.

        Plain news fades by itself, as does a message with `fades`, whose buttons are only a convenience.
        A key that starts with "scan" is about the open scan, and goes when the scan does.
        """
        log.log(logging.INFO if level == "info" else logging.WARNING, "%s", text)
        self.dismiss(key)
        notice = self._notices[key] = _Notice(text, level, buttons or {}, partial(self.dismiss, key))
        if fades or (level == "info" and not buttons):
            notice.fade.start((10_000 if buttons else 4000) + 50 * len(text))
        self._column.addWidget(notice)
        self._place()

    def dismiss(self, key: str) -> None:
        if (notice := self._notices.pop(key, None)) is not None:
            notice.retire()
            self._column.removeWidget(notice)
            self._place()

    def dismiss_for_scan(self) -> None:
        for key in [key for key in self._notices if key.startswith("scan")]:
            self.dismiss(key)

    def keep_clear_of_titles(self, titled: bool) -> None:
        if self._top != (top := 40 if titled else 8):
            self._top = top
            self._place()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._place()
        return False

    def _place(self) -> None:
        for age, notice in enumerate(reversed(self._notices.values())):
            notice.setVisible(age < _MOST_SHOWN)
        width = min(self._over.width() - 24, 720)
        self._column.invalidate()
        self.setGeometry(
            (self._over.width() - width) // 2, self._top, width, self._column.heightForWidth(width)
        )
        self.setVisible(bool(self._notices))
        self.raise_()


class _Notice(QFrame):
    def __init__(
        self,
        text: str,
        level: Level,
        buttons: Mapping[str, Callable[[], object]],
        dismiss: Callable[[], None],
    ) -> None:
        super().__init__()
        self.text, self._dismiss = text, dismiss
        self.setProperty("role", "notice")
        self.setProperty("level", level)
        sign = QLabel()
        colour = {"info": theme().accent, "warning": theme().warning, "error": theme().error}[level]
        sign.setPixmap(icon(_GLYPHS[level], colour).pixmap(18, 18))
        message = label(text, wrap=True)
        message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        close = icon_button("close", "Dismiss", "Dismiss", dismiss)
        row = QHBoxLayout(self)
        row.setContentsMargins(11, 7, 6, 7)
        row.addWidget(sign)
        row.addWidget(message, 1)
        for name, handler in buttons.items():
            row.addWidget(button(name, partial(self._choose, handler)))
        row.addWidget(close)
        self.fade = QTimer(self, singleShot=True)
        self.fade.timeout.connect(dismiss)

    def retire(self) -> None:
        self.fade.stop()
        self.hide()
        self.deleteLater()

    def _choose(self, handler: Callable[[], object]) -> None:
        self._dismiss()
        handler()
