"""Keeps the canvas filled with as much of the scan as a frame has time for."""

from collections.abc import Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QWidget

from ibt_app.state import detail
from ibt_app.state.camera import Camera
from ibt_app.state.colouring import paint_plain
from ibt_app.state.detail import NOTHING, Drawn, PointBudget
from ibt_app.state.display import DisplayPoints, spread_sample
from ibt_app.state.views import Paint

if TYPE_CHECKING:
    from ibt_app.scene.canvas import Canvas
    from ibt_app.scene.layer import Layer


def size_of_each(widget: QWidget, views: int) -> tuple[int, int]:
    """In pixels, of `views` side by side in the widget."""
    return max(widget.width() // max(views, 1), 1), max(widget.height(), 1)


class Picture(QObject):
    """A coarse layer shows while the camera moves. At rest, a thread picks the points of a finer one."""

    _refined = Signal(object)

    def __init__(self, canvas: "Canvas", camera: Camera, viewport: QWidget) -> None:
        super().__init__(canvas)
        self._viewport = viewport
        self.canvas = canvas
        self.point_scale = 1.0
        self.point_size = 2.0
        """In pixels, as last drawn."""
        self._camera = camera
        self._budget = PointBudget()
        self._display: DisplayPoints | None = None
        self._paints: Sequence[Paint] = ()
        self._moving = self._moved = self._skips_hidden = False
        self._as_surface = False
        self._asked_budget = self._refined_budget = 0
        self._job: Future[tuple[Drawn, Drawn]] | None = None
        self._generation = 0
        self._thread = ThreadPoolExecutor(1, "refine")
        self._rest = QTimer(self, singleShot=True, interval=160)
        self._rest.timeout.connect(self._come_to_rest)
        self._refined.connect(self._take_refined, Qt.ConnectionType.QueuedConnection)
        canvas.drawn.connect(self._frame_drawn)

    @property
    def layer(self) -> "Layer":
        """The one on screen."""
        fine = not self._moving and len(self.canvas.detail.drawn.indices)
        return self.canvas.detail if fine else self.canvas.coarse

    @property
    def settled(self) -> bool:
        return self._job is None and not self._rest.isActive()

    @property
    def view_size(self) -> tuple[int, int]:
        return size_of_each(self._viewport, len(self._paints))

    @property
    def _views(self) -> int:
        return max(len(self._paints), 1)

    def warm_up(self) -> None:
        """Compile the shaders now, so that the first scan does not wait for them."""
        corners = np.eye(3, dtype=np.float32)
        self._paints = [paint_plain()]
        for faces in (np.array([[0, 1, 2]]), None):
            self._load(Drawn(np.arange(3), corners, faces=faces), NOTHING)
            self.canvas.grabFramebuffer()

    def set_scan(self, display: DisplayPoints | None) -> None:
        self._display, self._paints = display, ()
        self._abandon_job()
        self._moving, self._moved, self._skips_hidden, self._refined_budget = False, True, False, 0
        coarse = fine = NOTHING
        faces = 0 if display is None or display.faces is None else len(display.faces)
        self._as_surface = 0 < faces <= max(3 * self._budget.resting, 400_000)
        if display is not None:
            coarse = detail.overview(display, self._budget.moving)
            if self._as_surface:
                fine = detail.surface(display)
                if faces <= 2 * self._budget.moving:
                    coarse, fine = fine, NOTHING
        self._load(coarse, fine)
        self._rest.start()

    def set_paints(self, paints: Sequence[Paint]) -> None:
        """New colours show on the coarse layer first, since more changes tend to follow."""
        self._moved |= len(paints) != len(self._paints)
        self._paints, self._moving = paints, not self._as_surface
        self._rest.start()
        self.canvas.split(self._views)
        self._forget_colours()
        self.present()

    def camera_moved(self) -> None:
        self._moving = self._moved = True
        self._abandon_job()
        self._rest.start()
        self.present()

    def present(self) -> None:
        shown = self.layer
        if not shown.colours:
            shown.paint(self._paints)
        if self._display is not None:
            count = max(len(self._display.points) * shown.drawn.share, 1)
            gap = shown.drawn.gap or np.sqrt(self._display.area / count)
            gap /= self._camera.units_per_pixel(self.view_size[1])
            cover = 1.8 if count > detail.DENSE else 1.25
            self.point_size = max(float(np.clip(cover * gap, 2, 15)) * self.point_scale, 1)
        for layer in (self.canvas.coarse, self.canvas.detail):
            layer.show(
                layer is shown and bool(self._paints), self.point_size * self.canvas.devicePixelRatioF()
            )
        self.canvas.aim(self._camera)
        self.canvas.redraw()

    def close(self) -> None:
        self._rest.stop()
        self._abandon_job()
        self._thread.shutdown()
        self.canvas.close()

    def _load(self, coarse: Drawn, fine: Drawn) -> None:
        self.canvas.coarse.load(coarse)
        self.canvas.detail.load(fine)
        self.present()

    def _forget_colours(self) -> None:
        self.canvas.coarse.colours, self.canvas.detail.colours = [], []

    def _abandon_job(self) -> None:
        self._generation += 1
        self._job = None

    def _come_to_rest(self) -> None:
        display, resting = self._display, self._budget.resting // self._views
        if display is None or self._as_surface or len(display.points) <= detail.DENSE:
            done = True
        else:
            done = len(display.points) <= min(self._refined_budget, resting)
        hides = False
        if display is not None and not done and self._paints:
            hides = not detail.shown_by(self._paints, spread_sample(len(display.points), 5000)).all()
        # Layers that leave out hidden points must follow every change of what is hidden.
        if display is None or done or not (self._moved or hides or self._skips_hidden):
            self._moving = False
            if len(self.canvas.detail.drawn.indices):
                self.present()
            return
        self._abandon_job()
        generation = self._generation

        def still_wanted(fraction: float, step: str) -> None:
            if generation != self._generation:
                raise CancelledError

        self._asked_budget, self._moved, self._skips_hidden = resting, False, hides
        matrix, moving = self._camera.matrix(self.view_size), self._budget.moving // self._views
        self._job = self._thread.submit(
            detail.refine, display, matrix, self._paints if hides else (), (moving, resting), still_wanted
        )
        self._job.add_done_callback(self._refined.emit)

    def _take_refined(self, job: Future[tuple[Drawn, Drawn]]) -> None:
        if job is self._job:
            self._job, self._moving, self._refined_budget = None, self._rest.isActive(), self._asked_budget
            self._load(*job.result())

    def _frame_drawn(self, seconds: float) -> None:
        drawn = self.layer.drawn
        self._budget.observe(drawn.cost * len(self._paints), seconds)
        room_to_spare = self._budget.resting // self._views > 1.6 * self._refined_budget
        if drawn.share < 1 and room_to_spare and self.settled:
            self._moved = True
            self._rest.start()
