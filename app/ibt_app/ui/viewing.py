"""Keeps the viewport, the title and the status bar on the open scan, and binds the View menu."""

from functools import partial

import numpy as np

from ibt_app.state.camera import STANDARD_VIEWS
from ibt_app.state.colouring import paint_plain
from ibt_app.state.display import DisplayPoints
from ibt_app.state.document import Source
from ibt_app.state.views import View
from ibt_app.ui.studio import Studio
from ibt_app.ui.theme import apply_theme


class Viewing:
    def __init__(self, studio: Studio) -> None:
        self._studio = studio
        self._shown: Source | None = None
        self._up = np.zeros(3)
        viewport, actions = studio.viewport, studio.actions
        actions.bind("frame", viewport.frame_shown)
        for name in STANDARD_VIEWS:
            actions.bind(f"view_{name}", partial(viewport.standard_view, name))
        actions.bind("parallel", lambda: viewport.set_parallel(actions["parallel"].isChecked()))
        viewport.titles_changed.connect(studio.banner.keep_clear_of_titles)
        actions.bind("larger_points", partial(viewport.scale_points, 1.2))
        actions.bind("smaller_points", partial(viewport.scale_points, 1 / 1.2))
        actions.bind("light_theme", self._switch_theme).setChecked(studio.settings.value("theme") == "light")
        studio.session.document_changed.connect(self._show_document)
        studio.session.prediction_changed.connect(self._follow_prediction)
        studio.opener.previewed.connect(self._show_preview)
        self._show_document()

    def stand_upright(self) -> None:
        if (document := self._studio.session.document) is not None:
            self._up = document.up_vector()
            self._studio.viewport.stand_upright(self._up)

    def _show_document(self) -> None:
        studio, before = self._studio, self._shown
        document = studio.session.document
        source = self._shown = document.source if document else None
        reloaded = bool(
            before and source and (before.scan, before.xyz_columns) == (source.scan, source.xyz_columns)
        )
        studio.viewport.set_scan(document.display if document else None, keep_camera=reloaded)
        if not reloaded:
            self.stand_upright()
        size = ""
        if document is not None:
            faces, count = document.cloud.faces, len(document.cloud.xyz)
            size = f"{count:,} points" if faces is None else f"{count:,} vertices, {len(faces):,} triangles"
        studio.status.points.setText(size)
        studio.status.device.clear()
        # Qt reads "[*]" in a title as a placeholder; doubled, it is text.
        studio.window.setWindowTitle(
            f"{source.name.replace('[*]', '[*][*]')} – IBT Studio" if source else "IBT Studio"
        )

    def _show_preview(self, display: DisplayPoints | None) -> None:
        viewport = self._studio.viewport
        viewport.set_scan(display)
        if display is not None:
            viewport.stand_upright(np.eye(3)[2])
            viewport.show_views([View(paint_plain())])

    def _follow_prediction(self) -> None:
        document = self._studio.session.document
        if document is None or document.prediction is None or self._studio.viewport.steered:
            return
        if document.up_vector() @ self._up < 0.95:
            self.stand_upright()

    def _switch_theme(self) -> None:
        name = "light" if self._studio.actions["light_theme"].isChecked() else "dark"
        self._studio.settings.setValue("theme", name)
        apply_theme(name)
