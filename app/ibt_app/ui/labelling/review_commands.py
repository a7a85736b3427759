"""Going over a scan and finishing it: undo, doubtful regions, saving, and on to the next."""

from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from ibt_app.ui.labelling.commands import Commands
from ibt_core.datasets import Scan
from ibt_core.errors import FileError, IbtError
from ibt_core.io.saved_labels import peek_labels, saved_labels_path
from ibt_core.parts import Origin

if TYPE_CHECKING:
    from ibt_app.state.label_work import LabelWork


class ReviewCommands(Commands):
    def bind(self) -> None:
        self._visited: set[int] = set()
        """The points of the regions that this round has flown to."""
        self.action("undo", lambda work: work.editor.undo())
        self.action("redo", lambda work: work.editor.redo())
        self.action("next_doubt", self._fly_to_doubt)
        self.action("done", lambda work: work.editor.set_done(not work.editor.state.facts.done))
        self.action("done_and_next", self._done_and_next)
        self.studio.actions.bind("save", self._save)
        self.keeper.work_changed.connect(self._start_round)

    def _start_round(self) -> None:
        self._visited.clear()

    def _save(self) -> None:
        self.panel.category.editingFinished.emit()
        work = self.keeper.work
        if (
            work is not None
            and self.keeper.save()
            and (work.editor.state.origins == Origin.PREDICTED.value).any()
        ):
            text = "Saved. Training and scoring leave out predicted labels until you mark the scan done."
            self.studio.banner.post("scan hint", text, "info", {"Mark Done": lambda: self.run(self._finish)})

    def _finish(self, work: "LabelWork") -> bool:
        self.panel.category.editingFinished.emit()
        self.studio.banner.dismiss("scan hint")
        work.editor.set_done(True)
        return self.keeper.save()

    def _done_and_next(self, work: "LabelWork") -> None:
        if not self._finish(work):
            return
        dataset, here = self.studio.session.dataset, work.document.source.scan
        if dataset is None or here not in dataset.scans:
            self.say("Saved, and marked done.")
            return
        scans = self.studio.listed_scans()
        place = scans.index(here) if here in scans else 0
        waiting = (scan for scan in scans[place:] + scans[:place] if not _is_done(scan))
        if (scan := next(waiting, None)) is None:
            whole = "folder" if len(scans) == len(dataset.scans) else "list"
            self.say(f"Saved. Every scan in the {whole} is done.")
        else:
            self.studio.opener.open_scan(scan)

    def _fly_to_doubt(self, work: "LabelWork") -> None:
        if work.doubt() is None:
            raise IbtError("Doubt is known once the model has seen the scan.")
        regions, viewport = work.doubtful_regions(), self.studio.viewport
        fresh = [region for region in regions if int(region[0]) not in self._visited]
        if not fresh:
            self._start_round()
            work.spot = None
            viewport.frame_shown()
            self.say("That was the last doubtful region." if regions else "Nothing here looks doubtful.")
            return
        self._visited.update(fresh[0].tolist())
        points = work.document.display.points[fresh[0]]
        work.spot = points[0]
        viewport.fly_to(points[0], 2.5 * float(np.linalg.norm(points - points[0], axis=1).max()) or None)
        self.say(f"Doubtful region {len(regions) - len(fresh) + 1} of {len(regions)}.")


def _is_done(scan: Scan) -> bool:
    with suppress(FileError):
        summary = peek_labels(saved_labels_path(scan.path, scan.shape))
        return summary is not None and summary.done
    return False
