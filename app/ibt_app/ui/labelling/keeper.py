"""Opens, saves and closes the labelling of the open scan, so that no edit is dropped."""

from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from psygnal import Signal
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QCheckBox, QMessageBox

from ibt_app.state.document import Source
from ibt_app.state.label_options import LabelOptions
from ibt_app.state.labelling import Labelling
from ibt_app.ui.studio import Studio
from ibt_app.workers import labelling
from ibt_core.datasets import Dataset, Scan
from ibt_core.errors import IbtError
from ibt_core.labeling.journal import has_journal, journalled_scans

if TYPE_CHECKING:
    from ibt_app.state.label_work import LabelWork

_Button = QMessageBox.StandardButton


class Keeper:
    work_changed = Signal()
    """Another `work`, or none."""
    saved = Signal()

    def __init__(self, studio: Studio, options: LabelOptions) -> None:
        self._studio, self._options, self._banner = studio, options, studio.banner
        self.work: LabelWork | None = None
        self.blocked = ""
        """Why the open scan cannot be labelled now."""
        self._reported: Path | None = None
        self._discarding: int | None = None
        """The revision that the user has agreed to lose."""
        self._save_failed = self._journal_failed = self._closed = False
        self._background = ThreadPoolExecutor(1, "label")
        self._watch = QTimer(studio.window, interval=2000)
        self._watch.timeout.connect(self.look_at_disk)
        self._always_save = studio.actions.bind("always_save", self._remember_always_save)
        self._always_save.setChecked(studio.settings.value("always_save") == "yes")
        studio.session.document_changed.connect(self._document_changed)
        studio.opener.leave_guards.append(self._may_leave)
        studio.close_guards.append(self._may_leave)
        studio.closing.connect(self._shut_down)
        studio.edited_labels = self._edited_labels
        self._offer_unsaved_work()

    def begin(self) -> None:
        """Start labelling the open scan, unless that has happened or cannot."""
        from ibt_app.state.label_work import LabelWork

        document = self._studio.session.document
        if document is None or self.work is not None or self._closed:
            return
        self._watch.start()
        try:
            self.work = LabelWork(document, self._options, self._background)
        except IbtError as error:
            if str(error) != self.blocked:
                self.blocked = str(error)
                self.work_changed.emit()
            return
        self.blocked, session = "", self.work.session
        if (dataset := self._studio.session.dataset) is not None:
            # After a crash, the work comes back in its folder.
            self._studio.settings.setValue("labelling_in", str(dataset.path.resolve()))
            self._studio.settings.sync()
        if session.notes:
            self._banner.post("scan labels", " ".join(session.notes), "warning")
        if session.recovered:
            self._banner.dismiss("unsaved work")
            buttons = {"Keep": self._studio.actions["mode_label"].trigger, "Discard": self._discard_recovered}
            self._banner.post(
                "scan recovered", "Your unsaved labels for this scan were recovered.", "info", buttons
            )
        self.work_changed.emit()

    def save(self, overwrite: bool = False) -> bool:
        from ibt_core.labeling.session import ChangedOnDiskError

        work = self.work
        if work is None:
            return False
        self.finish_gesture()
        for key in ("scan save", "scan recovered"):
            self._banner.dismiss(key)
        self._save_failed = True
        try:
            work.session.save(overwrite=overwrite)
        except ChangedOnDiskError as error:
            self._offer_choice(str(error))
            return False
        except IbtError as error:
            export = self._studio.actions["export"].trigger
            text = f"{error}. Your labels are kept."
            self._banner.post("scan save", text, "error", {"Try Again": self.save, "Export…": export})
            if work.session.unsaved:
                return False
        else:
            self._save_failed = False
        self._tell_of_saved(work)
        return True

    def finish_gesture(self) -> None:
        """Keep what a stroke in progress has painted, and end it."""
        if self.work is not None and self.work.editor.in_gesture:
            self.work.editor.end()
            self._studio.viewport.cancel_gesture()

    def look_at_disk(self) -> None:
        if self.work is None:
            self.begin()
            return
        session = self.work.session
        changed, before = session.changed_on_disk(), self._reported
        self._reported = changed
        if changed is None or changed == before:
            return
        if changed == session.path:
            text = f"{changed.name} has changed on disk. Your labels belong to the points as they were read."
            buttons = {
                "Reload": self._studio.opener.reload,
                "Export…": self._studio.actions["export"].trigger,
            }
            self._banner.post("scan changed", text, "warning", buttons)
        elif session.unsaved or session.editor.in_gesture:
            self._offer_choice(f"Something else has saved {changed.name}.")
        else:
            self._take_saved()
            self._banner.post("scan save", f"Loaded the newly saved {changed.name}. Undo goes back.")

    def check_journal(self) -> None:
        error = self.work.session.journal_error if self.work else None
        if error is None:
            self._banner.dismiss("scan journal")
        elif not self._journal_failed:
            text = f"{error}. Your edits are safe while this window is open, but not from a crash."
            self._banner.post("scan journal", text, "error", {"Save Now": self.save})
        self._journal_failed = error is not None

    def _offer_choice(self, text: str) -> None:
        buttons = {"Load Theirs": self._take_saved, "Save Mine Over It": lambda: self.save(overwrite=True)}
        self._banner.post("scan save", text, "warning", buttons)

    def _take_saved(self) -> None:
        if self.work is not None:
            self.finish_gesture()
            self.work.session.take_saved()
            if self.work.session.saved_path.exists():
                self._tell_of_saved(self.work)
            self.work.changed.emit()

    def _tell_of_saved(self, work: "LabelWork") -> None:
        """Make the open scan what reopening it would give, so that the other modes see the new labels."""
        cloud, state = work.document.cloud, work.editor.state
        cloud.labels = cloud.origins = None  # Freed first: on a large scan each copy counts.
        cloud.labels, cloud.origins, cloud.parts = (
            state.labels.copy(),
            state.origins.copy(),
            state.facts.parts,
        )
        cloud.category, cloud.done = state.facts.category, state.facts.done
        cloud.label_field = work.session.saved_path.name
        self._studio.session.labels_saved.emit(work.document.source)
        self.saved.emit()

    def _discard_recovered(self) -> None:
        if self.work is not None:
            self._take_saved()
            self._banner.post("scan recovered", "The recovered labels are discarded. Undo brings them back.")

    def _edited_labels(self) -> Labelling | None:
        if self.work is None or self.work.session.untouched:
            return None
        # A copy, since it is written in the background while editing goes on.
        state = self.work.editor.state.copy()
        return Labelling(state.labels, state.facts.parts, state.origins)

    def _may_leave(self) -> bool:
        self.finish_gesture()
        work = self.work
        if work is None or not work.session.unsaved:
            return True
        if self._always_save.isChecked() and not self._save_failed:
            return self.save()
        box = QMessageBox(self._studio.window, textFormat=Qt.TextFormat.PlainText)
        box.setWindowTitle("Unsaved Labels")
        box.setText(f"Save your labels for {work.document.source.name}?")
        box.setStandardButtons(_Button.Save | _Button.Discard | _Button.Cancel)
        box.setDefaultButton(_Button.Save)
        always = QCheckBox("Always save when I move on")
        always.setChecked(self._always_save.isChecked())
        box.setCheckBox(always)
        if self._save_failed and work.session.journal_error is None:
            box.addButton(_Button.Ignore).setText("Keep for Later")
        answer = box.exec()
        if answer == _Button.Save and always.isChecked() != self._always_save.isChecked():
            self._always_save.trigger()
        box.deleteLater()
        # Another scan may have arrived, and asked in its turn, while the question stood.
        if work is not self.work:
            return False
        self._discarding = work.editor.history.revision if answer == _Button.Discard else None
        return self.save() if answer == _Button.Save else answer in (_Button.Discard, _Button.Ignore)

    def _remember_always_save(self) -> None:
        self._studio.settings.setValue("always_save", "yes" if self._always_save.isChecked() else "no")

    def _document_changed(self) -> None:
        self._end()
        if (document := self._studio.session.document) is not None:
            # scipy takes a moment to load, which would otherwise delay the first look at Label mode.
            self._background.submit(import_module, "ibt_app.state.label_work")
            if has_journal(document.source.path, document.cloud.shape):
                self.begin()

    def _offer_unsaved_work(self) -> None:
        if scans := journalled_scans():
            path, shape = scans[0]
            more = f", and for {len(scans) - 1} more" * (len(scans) > 1)
            text = f"There are unsaved labels for {path.name}{more} from an earlier time."
            self._banner.post("unsaved work", text, "info", {"Recover": lambda: self._recover(path, shape)})

    def _recover(self, path: Path, shape: int | None) -> None:
        studio = self._studio

        def show(found: tuple[Dataset, Scan]) -> None:
            dataset, scan = found
            alone = len(dataset.scans) == 1
            studio.actions["mode_label"].trigger()
            if not alone:
                studio.session.set_dataset(dataset)
            studio.opener.open_source(Source(dataset.only([scan]), scan), alone=alone)

        folder = str(studio.settings.value("labelling_in") or "")
        call = studio.opener.worker.call(labelling.find_scan, path, shape, Path(folder) if folder else None)
        call.succeeded.connect(show)
        call.failed.connect(lambda cause: self._banner.post("open", cause, "error"))

    def _end(self) -> None:
        work, self.work = self.work, None
        self._watch.stop()
        if work is not None:
            # Only now, since something else may still have refused to let the scan go.
            if self._discarding == work.editor.history.revision:
                work.session.discard()
            work.close()
        self.blocked, self._reported, self._discarding = "", None, None
        self._save_failed = self._journal_failed = False
        self.work_changed.emit()

    def _shut_down(self) -> None:
        self._closed = True
        self._end()
        self._background.shutdown(cancel_futures=True)
