"""Chooses each side of Compare mode, and fetches its labels from a model or a file."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from psygnal import Signal
from PySide6.QtWidgets import QComboBox, QFileDialog

from ibt_app.state.labelling import Labelling
from ibt_app.state.sides import CURRENT_MODEL, TRUTH, Pick
from ibt_app.ui.studio import Studio
from ibt_app.ui.widgets.controls import fill
from ibt_app.workers import evaluating, inference
from ibt_app.workers.worker import Call, Worker
from ibt_core.config import ModelCard
from ibt_core.datasets.matching import find_name
from ibt_core.errors import IbtError
from ibt_core.evaluation.comparison import Side
from ibt_core.evaluation.scores import known_category
from ibt_core.models import bundled_models, read_card
from ibt_core.runs.folder import known_runs

_OTHER_MODEL, _LABEL_FILE = "Another model…", "A label file…"


class SideChoice:
    changed = Signal()

    def __init__(self, studio: Studio, helper: Worker, box: QComboBox, default: Pick) -> None:
        self._studio, self._session, self._helper, self._box = studio, studio.session, helper, box
        self._default = self.pick = default
        self._card: ModelCard | None = None
        self._entries: list[Pick | str] = []
        self._names: dict[str, str] = {}
        self._fetched: Side | None = None
        self._fetched_for: tuple[object, ...] = ()
        self._call: Call | None = None
        self.problem = ""
        """Why the side's labels could not be had."""
        box.activated.connect(self._entry_chosen)
        self._session.document_changed.connect(self._leave_scan)

    @property
    def card(self) -> ModelCard | None:
        """Of the side's model, if it is one."""
        return self._session.card if self.pick == CURRENT_MODEL else self._card

    def choose(self, pick: Pick) -> None:
        try:
            card = read_card(pick.model) if pick.model else None
            if card is not None and card.task != "parts":
                raise IbtError(f"{card.name} predicts classes, so it has no parts to compare.")
        except IbtError as error:
            self._studio.banner.post("scan side", str(error), "error")
        else:
            self.pick, self._card = pick, card
            self._forget()
        self.changed.emit()

    def labelling(self) -> Labelling | None:
        """The scan's own labels as they stand in Label mode, saved or not."""
        document = self._session.document
        return (self._studio.edited_labels() or Labelling.of_file(document.cloud)) if document else None

    def side(self) -> Side | None:
        """None while its labels are on their way, or if there are none. Asking starts the fetching."""
        document = self._session.document
        assert document is not None
        if self.pick == TRUTH:
            truth = self.labelling()
            return Side("Truth", truth.labels, truth.parts) if truth else None
        if self.pick == CURRENT_MODEL:
            return (
                Side.predicted(self._session.card.name, document.prediction) if document.prediction else None
            )
        wanted = (document.serial, document.chosen_category, document.up)
        if wanted != self._fetched_for:
            self._forget()
            self._fetched_for = wanted
            self._fetch()
        return self._fetched

    def fill_box(self) -> None:
        runs = (str(run.path) for run in known_runs())
        models = (*bundled_models(), *self._studio.settings.names("models"), *runs)
        others = [Pick(model) for model in models if model != self._session.model and self._name_of(model)]
        self._entries = [
            *dict.fromkeys([TRUTH, CURRENT_MODEL, *others, self.pick]),
            _OTHER_MODEL,
            _LABEL_FILE,
        ]
        fill(
            self._box,
            [(self._text(entry), place) for place, entry in enumerate(self._entries)],
            self._entries.index(self.pick),
        )

    def _text(self, entry: Pick | str) -> str:
        if isinstance(entry, str):
            return entry
        if entry == TRUTH:
            return "Scan's labels"
        if entry.file:
            return entry.file.name
        return self._name_of(entry.model) if entry.model else self._session.card.name

    def _name_of(self, model: str) -> str:
        """Empty for a classifier, and for a run that has no checkpoint yet."""
        if model not in self._names:
            with suppress(IbtError):
                card = read_card(model)
                self._names[model] = card.name if card.task == "parts" else ""
        return self._names.get(model, "")

    def _entry_chosen(self, place: int) -> None:
        entry, document = self._entries[place], self._session.document
        if isinstance(entry, Pick):
            self.choose(entry)
            return
        kinds = "Models (*.safetensors)" if entry == _OTHER_MODEL else "Labels or a labelled scan (*)"
        folder = str(document.source.path.parent) if document else ""
        name, _ = QFileDialog.getOpenFileName(
            self._studio.window, f"Compare with {entry.lower()[:-1]}", folder, kinds
        )
        self.choose(self.pick if not name else Pick(name) if entry == _OTHER_MODEL else Pick(file=Path(name)))

    def _fetch(self) -> None:
        studio, document, title = self._studio, self._session.document, self._text(self.pick)
        assert document is not None
        if self._card is not None:
            names = [category.name for category in self._card.categories]
            category = find_name(document.chosen_category or "", names) or known_category(
                self._card, document.cloud
            )
            choice = inference.ModelChoice(str(self.pick.model), self._session.device)
            call = studio.predictor.worker.call(inference.predict, choice, studio.predictor.shape(), category)
            call.succeeded.connect(lambda prediction: self._arrived(Side.predicted(title, prediction)))
        else:
            call = self._helper.call(evaluating.label_file, self.pick.file, len(document.cloud.xyz))
            call.succeeded.connect(lambda found: self._arrived(Side(title, found.labels, found.parts)))
        call.failed.connect(partial(self._arrived, None))
        self._call = studio.status.track(call, f"Getting the labels of {title}")

    def _arrived(self, side: Side | None, problem: str = "") -> None:
        self._fetched, self.problem = side, problem
        self.changed.emit()

    def _forget(self) -> None:
        if self._call is not None:
            self._call.cancel()
        self._fetched, self._fetched_for, self.problem = None, (), ""

    def _leave_scan(self) -> None:
        """Another model serves every scan, but a label file only its own."""
        self._forget()
        if self.pick.file:
            self.pick = self._default
