"""Steps that a user takes in the Train dialog and around it."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QMessageBox, QPushButton

from ibt_app.ui.training.dialog import TrainDialog

LEFT = Qt.MouseButton.LeftButton
SMALL = {"points": "48", "k": "4", "votes": "1"}


def open_dialog(app):
    app.do("train")
    (dialog,) = (each for each in app.window.findChildren(TrainDialog) if each.isVisible())
    app.wait(lambda: not dialog.busy)
    return dialog


def type_in(app, field, text):
    field.setFocus()
    field.selectAll()
    app.qtbot.keyClicks(field, text)


def start_small_job(app, dialog, epochs):
    app.choose(dialog.basics.unit, "epochs")
    type_in(app, dialog.basics.budget, str(epochs))
    dialog.tabs.setCurrentWidget(dialog.advanced)
    for name, text in SMALL.items():
        type_in(app, dialog.advanced.fields.widgets[name], text)
    app.wait(lambda: not dialog.busy)
    app.qtbot.mouseClick(dialog.start, LEFT)
    return app.window.training.queue.jobs[0]


def press(app, parent, text):
    (button,) = (
        each for each in parent.findChildren(QPushButton) if each.text() == text and each.isVisible()
    )
    app.qtbot.mouseClick(button, LEFT)


def answer(app, text):
    """Press a button of the next question."""
    box = QApplication.activeModalWidget()
    if isinstance(box, QMessageBox):
        press(app, box, text)
    else:
        QTimer.singleShot(10, lambda: answer(app, text))
