"""The Help menu."""

from importlib.metadata import version

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices, QKeySequence
from PySide6.QtWidgets import QDialog, QHeaderView, QMessageBox, QTreeWidget, QTreeWidgetItem

from ibt_app.state.log import log_path
from ibt_app.ui.actions import TABLE
from ibt_app.ui.studio import Studio
from ibt_app.ui.widgets.basics import column

_GESTURES = (
    ("Orbit", "Left or middle drag; arrow keys"),
    ("Pan", "Right drag; Shift + drag or arrow keys"),
    ("Zoom", "Wheel; + and −"),
    ("Set the pivot", "Double click"),
    ("Move the crosshair", "Ctrl + arrow keys; finely with Shift"),
    ("Click at the crosshair", "Enter"),
    ("Start or end a drag there", "Shift + Enter"),
    ("Steer the camera inside a tool", "Hold Space"),
)


def bind_help(studio: Studio) -> None:
    studio.actions.bind("shortcuts", lambda: _show_shortcuts(studio))
    studio.actions.bind("show_log", lambda: show_log(studio))
    studio.actions.bind("about", lambda: _show_about(studio))


def show_log(studio: Studio) -> None:
    studio.banner.post("log", f"The log is {log_path()}", buttons={"Open It": _open_log})


def _open_log() -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(log_path()))


def _show_shortcuts(studio: Studio) -> None:
    sections: dict[str, list[tuple[str, str]]] = {"3D view": list(_GESTURES)}
    for row in TABLE:
        if row.keys:
            keys = studio.actions[row.id].shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            menu = row.menu.partition("|")[0].rpartition("/")[2]
            sections.setdefault(menu, []).append((row.text.rstrip("…"), keys))
    sheet = QTreeWidget(columnCount=2)
    sheet.setHeaderHidden(True)
    sheet.setAccessibleName("Keys and mouse")
    sheet.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
    for name, rows in sections.items():
        section = QTreeWidgetItem(sheet, [name])
        font = section.font(0)
        font.setBold(True)
        section.setFont(0, font)
        section.addChildren([QTreeWidgetItem(list(row)) for row in rows])
    sheet.expandAll()
    dialog = QDialog(studio.window)
    dialog.setWindowTitle("Keys and Mouse")
    dialog.finished.connect(dialog.deleteLater)
    column(dialog, sheet)
    dialog.resize(620, 620)
    dialog.show()


def _show_about(studio: Studio) -> None:
    box = QMessageBox(studio.window, text=f"IBT Studio {version('ibt-studio')}")
    box.setWindowTitle("About IBT Studio")
    box.setInformativeText(
        "Built on the Inductive Bias-aided Transformer (arXiv 2304.14124).\n\n"
        "The bundled models were trained on ShapeNetPart and ModelNet40, which are for "
        "non-commercial research and education. Model > About This Model has the terms."
    )
    box.setIconPixmap(studio.window.windowIcon().pixmap(56, 56))
    box.finished.connect(box.deleteLater)
    box.open()
