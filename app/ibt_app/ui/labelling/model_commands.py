"""Labels that come from the model or the file: where to start, and segmenting one object of a scene."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ibt_app.state.labelling import Labelling
from ibt_app.ui.labelling.commands import Commands
from ibt_app.workers import inference, labelling
from ibt_app.workers.worker import Call
from ibt_core.errors import IbtError
from ibt_core.parts import Origin
from ibt_core.results import Prediction

if TYPE_CHECKING:
    from ibt_app.state.label_work import LabelWork


class ModelCommands(Commands):
    _call: Call | None = None

    def bind(self) -> None:
        self.action("from_prediction", self._take_prediction)
        self.action("from_file", self._read_file)
        self.action("from_nothing", lambda work: work.take(None, "clear labels"))
        self.action("segment", self._segment)
        self.action("show_all", self._show_all)
        self.keeper.work_changed.connect(self._abandon)
        self.studio.session.model_changed.connect(self._list_categories)
        self._list_categories()

    def _list_categories(self) -> None:
        box, card = self.panel.segment_as, self.studio.session.card
        box.clear()
        box.addItem("Detect its kind")
        for category in card.categories if card.task == "parts" else ():
            box.addItem(category.name, category.name)

    def _take_prediction(self, work: "LabelWork") -> None:
        if (prediction := work.document.prediction) is not None:
            work.take(prediction, "take the prediction")

    def _read_file(self, work: "LabelWork") -> None:
        call = self.studio.opener.worker.call(labelling.labels_in_file, work.document.source)
        self._await(call, "Reading the file's labels")
        call.succeeded.connect(lambda found: self.run(partial(self._take_file, found), only=work))

    def _take_file(self, found: Labelling | None, work: "LabelWork") -> None:
        if found is None:
            raise IbtError("The scan's file holds no labels. File > Columns and Labels chooses a field.")
        if len(found.labels) != len(work.editor.state.labels):
            raise IbtError("The scan's file has other points now. Reload it first.")
        origins = Origin.ACCEPTED if found.origins is None else found.origins
        work.editor.fill("take the file's labels", found.labels, found.parts, origins)

    def _segment(self, work: "LabelWork") -> None:
        shown, document, predictor = work.shown(), work.document, self.studio.predictor
        if shown is None:
            self.studio.actions["tool_cut"].trigger()
            raise IbtError("Lasso the object first. Then choose Segment again.")
        indices = np.flatnonzero(shown)
        shape = inference.Shape(document.cloud.xyz, up=document.up, rows=indices)
        call = predictor.worker.call(
            inference.predict, predictor.choice, shape, self.panel.segment_as.currentData()
        )
        take = partial(self._take_object, indices, self.panel.segment_as.currentIndex() > 0)
        self._await(call, "Segmenting")
        call.succeeded.connect(lambda prediction: self.run(partial(take, prediction), only=work))

    def _take_object(
        self, indices: np.ndarray, named: bool, prediction: Prediction, work: "LabelWork"
    ) -> None:
        name, has_parts = prediction.category, bool(prediction.anchors.probabilities.shape[1])
        labelled = has_parts and (named or prediction.familiar)
        work.add_object(indices, prediction, labelled)
        self.studio.actions["tool_spread"].trigger()
        if labelled:
            sure = "" if named else f", {prediction.category_scores[name]:.0%} sure"
            self.say(f"Segmented {len(indices):,} points as “{name}”{sure}. Click to mend its parts.")
        elif has_parts:
            text = "The model does not know this object. Clicks now spread on it, with parts of your own."
            guess = partial(self.run, partial(self._take_object, indices, True, prediction), only=work)
            self.studio.banner.post("scan hint", text, "warning", {f"Segment as “{name}” Anyway": guess})
        else:
            self.say(f"This model has no parts; it calls the object “{name}”. Clicks now spread on it.")

    def _show_all(self, work: "LabelWork") -> None:
        work.scope.box = work.scope.cut = None
        work.narrow()

    def _await(self, call: Call, text: str) -> None:
        self._abandon()
        self._call = self.studio.status.track(call, text)
        call.failed.connect(lambda cause: self.studio.banner.post("scan hint", cause, "error"))

    def _abandon(self) -> None:
        if self._call is not None:
            self._call.cancel()
