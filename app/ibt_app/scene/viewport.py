"""The 3D view as the rest of the window knows it."""

from collections.abc import Sequence
from importlib import import_module

import numpy as np
from PySide6.QtCore import QEasingCurve, QEvent, QPointF, Qt, QTimer, QVariantAnimation, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QPalette, QResizeEvent, QSurfaceFormat
from PySide6.QtWidgets import QWidget

from ibt_app.scene import overlay
from ibt_app.scene.navigation import Navigation
from ibt_app.scene.picture import Picture, size_of_each
from ibt_app.scene.tool import Tool
from ibt_app.state.camera import STANDARD_VIEWS, Camera, upright_pose
from ibt_app.state.detail import overview, shown_by
from ibt_app.state.display import DisplayPoints
from ibt_app.state.picking import pick_drawn
from ibt_app.state.views import Marks, View


def request_opengl() -> None:
    """VTK needs a core profile, and Qt must know before the first window exists."""
    wanted = QSurfaceFormat()
    wanted.setRenderableType(QSurfaceFormat.RenderableType.OpenGL)
    wanted.setProfile(QSurfaceFormat.OpenGLContextProfile.CoreProfile)
    wanted.setVersion(3, 2)
    QSurfaceFormat.setDefaultFormat(wanted)


def import_vtk() -> None:
    """The slow part of start-up, safe on any thread."""
    import_module("ibt_app.scene.canvas")


class Viewport(QWidget):
    """One to three linked views. It takes orders before `start_drawing`, so the window can open first."""

    hovered = Signal(object)
    """The index of the point under the cursor, or None."""
    camera_changed = Signal()
    titles_changed = Signal(bool)
    """Whether any view has a title along its top."""

    def __init__(self) -> None:
        super().__init__()
        self.camera = Camera()
        self.display: DisplayPoints | None = None
        self.views: Sequence[View] = ()
        self.tool: Tool | None = None
        self.picture: Picture | None = None
        self.steered = False
        """The user has moved the camera since the scan was last framed."""
        self._cursor: QPointF | None = None
        self._hovered: int | None = None
        self._overlay = _Overlay(self)
        self._navigation = Navigation(self)
        self._hover_timer = QTimer(self, singleShot=True, interval=30)
        self._hover_timer.timeout.connect(self._pick_hovered)
        # A canvas draws a frame inside each of its resize events, and one change of layout brings several.
        self._resized = QTimer(self, singleShot=True, interval=0)
        self._resized.timeout.connect(self._resize_canvas)
        self._flight = QVariantAnimation(self, duration=260, startValue=0.0, endValue=1.0)
        self._flight.setEasingCurve(QEasingCurve.Type.OutCubic)
        self._flight.valueChanged.connect(self._fly)
        self._route = np.zeros((2, 4))
        self.setMouseTracking(True)
        self.setBackgroundRole(QPalette.ColorRole.Dark)
        self.setForegroundRole(QPalette.ColorRole.WindowText)
        self.setAutoFillBackground(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(320, 200)
        self.setAccessibleName("3D view")

    def start_drawing(self) -> None:
        from ibt_app.scene.canvas import Canvas

        canvas = Canvas(self)
        canvas.setGeometry(self.rect())
        canvas.set_background(self.palette().dark().color())
        canvas.lower()
        self.picture = Picture(canvas, self.camera, self)
        self.picture.warm_up()
        self.picture.set_scan(self.display)
        self.show_views(self.views)
        self._resized.start()

    def stop_drawing(self) -> None:
        self._flight.stop()
        picture, self.picture = self.picture, None
        if picture is not None:
            picture.close()

    def set_scan(self, display: DisplayPoints | None, keep_camera: bool = False) -> None:
        """Follow it with `show_views`."""
        self.cancel_gesture()
        self._flight.stop()
        self.display, self.views, self._hovered = display, (), None
        self.steered = self.steered and keep_camera
        self.camera.reach = display.reach if display else 1.0
        if self.picture is not None:
            self.picture.set_scan(display)
            self._resized.start()
        self.update_overlay()

    def show_views(self, views: Sequence[View]) -> None:
        split_changed = max(len(views), 1) != max(len(self.views), 1)
        old_width, self.views = self.view_size[0], views
        if split_changed and self.steered:
            self.camera.distance *= min(old_width, self.height()) / min(self.view_size)
        elif split_changed:
            self._fit()
        self.titles_changed.emit(any(view.title for view in views))
        self.recolour()

    def recolour(self) -> None:
        """Call each view's `paint` again, after the arrays behind it have changed."""
        if self.picture is not None:
            self.picture.set_paints([view.paint for view in self.views])
        self.update_overlay()

    def update_overlay(self) -> None:
        self._overlay.update()

    def set_tool(self, tool: Tool | None) -> None:
        self.cancel_gesture()
        self.tool = tool
        self.setCursor(tool.cursor if tool else Qt.CursorShape.ArrowCursor)

    def cancel_gesture(self) -> bool:
        self._navigation.end_drag()
        self.update_overlay()
        return self.tool is not None and self.tool.cancel()

    def set_parallel(self, parallel: bool) -> None:
        self.cancel_gesture()
        self.camera.parallel = parallel
        self.camera_moved(self.steered)

    def scale_points(self, factor: float) -> None:
        if self.picture is not None:
            self.picture.point_scale = float(np.clip(self.picture.point_scale * factor, 0.2, 4))
            self.picture.present()

    @property
    def view_size(self) -> tuple[int, int]:
        """Of each view, in pixels."""
        return size_of_each(self, len(self.views))

    @property
    def pointed_at(self) -> bool:
        """By the mouse, or by the keyboard's crosshair."""
        return self.underMouse() or self._navigation.crosshair.position is not None

    def view_at(self, x: float) -> int:
        return int(np.clip(x // self.view_size[0], 0, max(len(self.views) - 1, 0)))

    def matrix(self) -> np.ndarray:
        """4x4, from `display.points` to clip space, as `ibt_core.geometry.projection` takes it."""
        return self.camera.matrix(self.view_size)

    def pick(self, x: float, y: float, view: int = 0) -> int | None:
        """The point drawn at a view's pixel; on a mesh, the nearest corner of the triangle there."""
        if self.picture is None or len(self.picture.layer.colours) <= view:
            return None
        layer, radius = self.picture.layer, max(self.picture.point_size / 2 + 1, 6)
        shown = layer.colours[view][:, 3] > 0
        return pick_drawn(layer.drawn, shown, self.matrix(), self.view_size, x, y, radius)

    def hover(self, position: QPointF | None) -> None:
        self._cursor = position
        if not self._hover_timer.isActive():
            self._hover_timer.start()

    def stand_upright(self, up: np.ndarray) -> None:
        """Take (3,) `up` as the scan's up direction, and frame the scan."""
        if self.display is not None:
            self.camera.pose = upright_pose(self.display.outline, up)
            self.camera.azimuth, self.camera.elevation = STANDARD_VIEWS["three_quarter"]
            self.frame()

    def standard_view(self, name: str) -> None:
        self.camera.azimuth, self.camera.elevation = STANDARD_VIEWS[name]
        self.frame_shown()

    def frame(self, points: np.ndarray | None = None) -> None:
        """Fill the view with (n, 3) finite points; by default with the scan."""
        self._flight.stop()
        self._fit(points)
        self.camera_moved(steered=points is not None)

    def frame_shown(self) -> None:
        """Fill the view with the points that are not hidden."""
        points = None
        if self.display is not None and self.views:
            sample = overview(self.display, 200_000)
            shown = shown_by([view.paint for view in self.views], sample.indices)
            points = sample.points[shown] if 1 < shown.sum() < len(shown) else None
        self.frame(points)

    def fly_to(self, point: np.ndarray, radius: float | None = None) -> None:
        """Glide until (3,) `point` is the pivot and a ball of `radius`, if given, fills the view."""
        distance = self.camera.distance if radius is None else 5 * radius
        self._flight.stop()
        self._route = np.array([[*self.camera.focus, self.camera.distance], [*point, distance]])
        self._flight.start()

    def zoom(self, factor: float, dx: float = 0, dy: float = 0) -> None:
        """Toward the spot (dx, dy) pixels from the view's centre."""
        self._flight.stop()
        width, height = self.view_size
        index = None if self.camera.parallel else self.pick(dx + width / 2, dy + height / 2)
        if self.display is not None and index is not None:
            self.camera.focus_at_depth_of(self.display.points[index])
        self.camera.zoom(factor, dx, dy, height)
        self.camera_moved()

    def camera_moved(self, steered: bool = True) -> None:
        self.steered = steered
        if self.picture is not None:
            self.picture.camera_moved()
        self.update_overlay()
        self.camera_changed.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._overlay.setGeometry(self.rect())
        if not self.steered:
            self._fit()
        self.camera_moved(self.steered)
        self._resized.start()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self.picture is not None:
            self.picture.canvas.set_background(self.palette().dark().color())

    def draw_overlay(self, painter: QPainter) -> None:
        if self.display is None:
            return
        matrix, (width, height) = self.matrix(), self.view_size
        for place, view in enumerate(self.views):
            painter.save()
            painter.translate(place * width, 0)
            if place:
                painter.fillRect(0, 0, 1, height, self.palette().mid())
            painter.setClipRect(0, 0, width, height)
            overlay.draw_view(painter, self.palette(), view, matrix, self.view_size)
            if self._hovered is not None and len(self.views) > 1:
                cursor = Marks(rings=self.display.points[[self._hovered]])
                overlay.draw_marks(painter, self.palette(), cursor, matrix, self.view_size)
            if self.tool is not None:
                self.tool.paint(painter)
            painter.restore()
        self._navigation.crosshair.paint(painter)

    def _resize_canvas(self) -> None:
        if self.picture is not None:
            self.picture.canvas.setGeometry(self.rect())
            self.picture.canvas.setVisible(self.display is not None)

    def _fit(self, points: np.ndarray | None = None) -> None:
        if self.display is not None:
            self.camera.fit(self.display.outline if points is None else points, self.view_size)
            self.camera.pan(0, -12, self.view_size[1])  # Room for a colour bar below.

    def _fly(self, progress: float) -> None:
        here = self._route[0] + progress * (self._route[1] - self._route[0])
        self.camera.focus, self.camera.distance = here[:3], float(here[3])
        self.camera_moved()

    def _pick_hovered(self) -> None:
        index = None
        if self._cursor is not None:
            view = self.view_at(self._cursor.x())
            index = self.pick(self._cursor.x() - view * self.view_size[0], self._cursor.y(), view)
        if index != self._hovered:
            self._hovered = index
            self.hovered.emit(index)
            if len(self.views) > 1:
                self.update_overlay()


class _Overlay(QWidget):
    def __init__(self, viewport: Viewport) -> None:
        super().__init__(viewport)
        self._viewport = viewport
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._viewport.draw_overlay(painter)
