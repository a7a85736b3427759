"""The Train dialog. It needs only a folder: a child reads it and works out what each choice would do."""

import os
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QFileDialog,
    QHBoxLayout,
    QLineEdit,
    QPlainTextEdit,
    QTabWidget,
    QWidget,
)

from ibt_app.state.jobs import Job, Outline
from ibt_app.ui.studio import Studio
from ibt_app.ui.theme import set_role
from ibt_app.ui.training.advanced import AdvancedPage
from ibt_app.ui.training.basics import BasicsForm
from ibt_app.ui.training.findings import Findings
from ibt_app.ui.widgets.basics import button, column, label
from ibt_app.workers import training
from ibt_app.workers.worker import Call
from ibt_core.folders import data_folder
from ibt_core.labeling.journal import has_journal
from ibt_core.models import bundled_models
from ibt_core.progress import duration_text
from ibt_core.runs.command import train_command
from ibt_core.runs.folder import free_run_path
from ibt_core.runs.settings import ABLATIONS, SWITCHES, Choices
from ibt_core.runs.speed import Machine

# Another recipe brings its own budget and numbers, but these describe the data or the experiment.
_KEPT_BY_A_NEW_RECIPE = (*SWITCHES, "orientation", "up", "task", "category", "seed", "device", "threads")


class TrainDialog(QDialog):
    chosen = Signal(object, object, object)
    """The data's folder, the run's folder and the choices."""

    def __init__(self, studio: Studio, jobs: list[Job], has_gpu: bool) -> None:
        super().__init__(studio.window)
        self.setWindowTitle("Train a Model")
        self._studio, self._has_gpu = studio, has_gpu
        self._taken = frozenset(job.path for job in jobs if job.state != "failed")
        self._worker = studio.new_worker("survey", patience=0.4)
        self._call: Call | None = None
        self._serial, self._stale = 0, False
        self._edits: dict[str, Any] = {}
        self.outline: Outline | None = None

        self.folder = QLineEdit(placeholderText="A folder of labelled scans")
        self.folder.setAccessibleName("Folder")
        self.findings, self.advanced = Findings(), AdvancedPage()
        own = {str(job.path): job.name for job in jobs if job.has_model}
        self.basics = BasicsForm({name: name for name in bundled_models()} | own)
        self.unsaved = button("The open scan has unsaved labels. Save them", self._save, "link")
        self.verdict = label(wrap=True)
        self.command = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.command.setAccessibleName("Command")
        self.command.setPlaceholderText("The same run as an ibt train command")
        self.start = button("Start Training", self.accept, "primary")
        self._reset = button("Reset", self._reset_choices, "link")
        self._reset.setToolTip("Go back to the recipe's own settings")
        self._lay_out()

        self._typing = QTimer(self, singleShot=True, interval=500)
        self._typing.timeout.connect(self.read_folder)
        self.folder.textEdited.connect(self._folder_edited)
        self.basics.edited.connect(self._edit)
        self.basics.spare_core.toggled.connect(self._ask)
        self.basics.name.textEdited.connect(self._show_verdict)
        self.advanced.fields.edited.connect(self._edit)
        self.advanced.ablation_chosen.connect(self._choose_ablation)
        self.finished.connect(self._end)
        studio.session.labels_saved.connect(self.read_folder, max_args=0)
        self.set_folder(_open_folder(studio))

    @property
    def busy(self) -> bool:
        return self._typing.isActive() or (self._call is not None and self._call.active)

    @property
    def choices(self) -> Choices:
        choices, machine = dict(self._edits), self._machine()
        if self._studio.session.device != "auto":
            choices.setdefault("device", self._studio.session.device)
        if self.basics.spare_core.isChecked() and not machine.gpu and machine.cores > 1:
            choices.setdefault("threads", machine.cores - 1)
        return choices

    def set_folder(self, folder: Path | str) -> None:
        self.folder.setText(str(folder))
        self.read_folder()

    def read_folder(self) -> None:
        self._typing.stop()
        self._serial += 1
        self.outline = None
        if self._call is not None:
            self._call.cancel()
        document = self._studio.session.document
        self.unsaved.setVisible(
            document is not None and has_journal(document.source.path, document.cloud.shape)
        )
        if self.folder.text().strip():
            self.findings.show_message("Reading the scans…", busy=True)
        else:
            advice = "It may hold scans with labels, one folder for each class, ShapeNetPart or ModelNet40."
            self.findings.show_message("Choose a folder to train on", advice)
        self._show_verdict()
        self._ask()

    def accept(self) -> None:
        if self.start.isEnabled():
            self.chosen.emit(self._data(), self._run(), self.choices)
            super().accept()

    def _lay_out(self) -> None:
        place, page, tabs = QHBoxLayout(), QWidget(), QTabWidget()
        self.tabs = tabs
        place.addWidget(label("Folder"))
        place.addWidget(self.folder)
        place.addWidget(button("Browse…", self._browse))
        sides = QHBoxLayout(page)
        sides.setContentsMargins(0, 12, 0, 0)
        sides.setSpacing(20)
        sides.addLayout(column(None, self.findings, self.unsaved, margin=0), 1)
        sides.addWidget(self.basics, 1)
        tabs.addTab(page, "Basics")
        tabs.addTab(self.advanced, "Advanced")
        tabs.setCornerWidget(self._reset)
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        font.setPixelSize(12)
        self.command.setFont(font)
        self.command.setFixedHeight(50)
        command, ends = QHBoxLayout(), QHBoxLayout()
        command.addWidget(self.command)
        copy = button(
            "Copy", lambda: QApplication.clipboard().setText(self.command.toPlainText()), "", "content-copy"
        )
        command.addWidget(copy, alignment=Qt.AlignmentFlag.AlignTop)
        self.verdict.setMinimumHeight(2 * self.fontMetrics().lineSpacing() + 2)
        ends.addWidget(self.verdict, 1)
        ends.addSpacing(12)
        ends.addWidget(button("Cancel", self.reject))
        ends.addWidget(self.start)
        self.start.setDefault(True)
        column(self, place, tabs, command, ends, margin=16).setSpacing(10)
        self.resize(900, 560)

    def _data(self) -> Path:
        # A file manager's "copy as path" adds quotes.
        return Path(os.path.expanduser(self.folder.text().strip().strip('"')))  # noqa: PTH111  (never raises)

    def _run(self) -> Path:
        if name := self.basics.name.text().strip():
            return data_folder("runs").resolve() / os.path.expanduser(name)  # noqa: PTH111
        words = [
            Path(self.outline.name).name if self.outline else "",
            *(f"no-{name.replace('_', '-')}" for name in SWITCHES if self._edits.get(name) is False),
        ]
        return free_run_path("-".join(filter(None, words)) or "run", self._taken)

    def _machine(self) -> Machine:
        device = self._edits.get("device", self._studio.session.device)
        return Machine.here(gpu=self._has_gpu and device != "cpu")

    def _browse(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Folder to Train On", self.folder.text()):
            self.set_folder(name)

    def _save(self) -> None:
        self._studio.actions["save"].trigger()

    def _folder_edited(self) -> None:
        self.start.setEnabled(False)
        self._typing.start()

    def _edit(self, name: str, value: object) -> None:
        if name == "preset":
            self._edits = {key: kept for key, kept in self._edits.items() if key in _KEPT_BY_A_NEW_RECIPE}
        self._edits.pop({"epochs": "minutes", "minutes": "epochs"}.get(name, ""), None)
        self._edits[name] = value
        if name == "start_from" and not value and self._edits.get("preset", "fine-tune") == "fine-tune":
            self._edit("preset", "scratch")
        self._ask()

    def _choose_ablation(self, row: str) -> None:
        others = {name: value for name, value in self._edits.items() if name not in (*SWITCHES, "k")}
        self._edits = others | dict(ABLATIONS[row])
        self._ask()

    def _reset_choices(self) -> None:
        self._edits = {name: value for name, value in self._edits.items() if name == "preset"}
        self.start.setFocus()
        self._ask()

    def _ask(self) -> None:
        """One question at a time, so that an edit does not start the reading of a big folder over."""
        self._stale = self._call is not None and self._call.active
        if self._stale or not self.folder.text().strip():
            return
        call = self._call = self._worker.call(
            training.outline, self._data(), self._serial, self._machine(), self.choices
        )
        call.progressed.connect(lambda fraction, step: self.findings.progress.setValue(round(100 * fraction)))
        call.succeeded.connect(self._answered)
        call.failed.connect(lambda cause: self.findings.show_message("This folder cannot be used", cause))

    def _answered(self, found: Outline) -> None:
        if self._stale:
            self._ask()
            return
        self.outline = found
        self.findings.show_outline(found, str(self._data()))
        if found.settings is not None:
            self.basics.show_settings(found.settings)
            self.advanced.show_settings(found.settings, self._edits)
        self._show_verdict()

    def _show_verdict(self) -> None:
        found, run, machine = self.outline, self._run(), self._machine()
        self.basics.name.setPlaceholderText(run.name if found else "")
        self.basics.spare_core.setVisible(not machine.gpu and machine.cores > 1)
        self._reset.setVisible(bool(self._edits.keys() - {"preset"}))
        obstacle = found.obstacle if found else ""
        if found and not obstacle and (run in self._taken or os.path.exists(run / "config.json")):  # noqa: PTH110
            obstacle = f"There is already a run called {run.name}. Choose another name."
        self.start.setEnabled(found is not None and not obstacle and not self._typing.isActive())
        self.command.setPlainText(train_command(self._data(), run, self.choices) if found else "")
        self.verdict.setText(obstacle or (_estimate(found, machine) if found else ""))
        set_role(self.verdict, "warning" if obstacle else "")

    def _end(self) -> None:
        self._typing.stop()
        self._studio.session.labels_saved.disconnect(self.read_folder)
        self._worker.stop()
        self.deleteLater()


def _open_folder(studio: Studio) -> Path | str:
    session = studio.session
    if session.dataset is not None:
        return session.dataset.path
    return session.document.source.path.parent if session.document else ""


def _estimate(found: Outline, machine: Machine) -> str:
    assert found.settings is not None
    cores = min(found.settings.threads or machine.cores, machine.cores)
    where = "the GPU" if machine.gpu else f"{cores} CPU core{'s' * (cores > 1)}"
    time, epochs = (
        duration_text(found.seconds),
        f"{found.epochs:,.{int(found.epochs < 9.95)}f}".removesuffix(".0"),
    )
    epochs += " epoch" + "s" * (epochs != "1")
    text = (
        f"About {time} for {epochs} on {where}"
        if found.settings.epochs
        else f"{time} on {where}: about {epochs}"
    )
    return (
        text
        + f", after about {duration_text(found.reading_seconds)} of reading" * (found.reading_seconds > 10)
        + "."
    )
