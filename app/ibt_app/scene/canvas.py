"""The OpenGL surface: up to three VTK renderers side by side, under one camera."""

import time

import vtkmodules.vtkRenderingOpenGL2  # noqa: F401  (registers the OpenGL renderer and mappers)
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QPaintEvent
from PySide6.QtWidgets import QWidget
from pyvistaqt.rwi import QVTKRenderWindowInteractor
from vtkmodules.vtkRenderingCore import vtkCamera, vtkLight, vtkRenderer

from ibt_app.scene.layer import Layer
from ibt_app.state.camera import FIELD_OF_VIEW, Camera

MOST_VIEWS = 3


class Canvas(QVTKRenderWindowInteractor):
    """It only draws. The viewport above it takes all input, so none of VTK's own bindings apply."""

    drawn = Signal(float)
    """After each frame, with the seconds that it took."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._stale = True
        self._camera = vtkCamera()
        self._camera.SetViewAngle(FIELD_OF_VIEW)
        self.GetRenderWindow().SetMultiSamples(0)
        self._renderers = [self._add_renderer() for _ in range(MOST_VIEWS)]
        self.coarse = Layer(self._renderers)
        self.detail = Layer(self._renderers)
        self.split(1)

    def _add_renderer(self) -> vtkRenderer:
        renderer = vtkRenderer()
        renderer.SetActiveCamera(self._camera)
        light = vtkLight()
        light.SetLightTypeToCameraLight()
        light.SetPosition(-0.35, 0.55, 1)
        renderer.AddLight(light)
        self.GetRenderWindow().AddRenderer(renderer)
        return renderer

    def split(self, views: int) -> None:
        for place, renderer in enumerate(self._renderers):
            renderer.SetDraw(place < views)
            if place < views:
                renderer.SetViewport(place / views, 0, (place + 1) / views, 1)

    def set_background(self, colour: QColor) -> None:
        for renderer in self._renderers:
            renderer.SetBackground(colour.redF(), colour.greenF(), colour.blueF())
        self.redraw()

    def aim(self, camera: Camera) -> None:
        self._camera.SetPosition(*camera.position())
        self._camera.SetFocalPoint(*camera.focus)
        self._camera.SetViewUp(*camera.axes()[1])
        self._camera.SetClippingRange(*camera.depth_range())
        self._camera.SetParallelProjection(camera.parallel)
        self._camera.SetParallelScale(camera.units_per_pixel(2))
        for layer in (self.coarse, self.detail):
            layer.fade_around(2.0 if camera.parallel else camera.distance)  # Parallel, every depth reads 1.

    def redraw(self) -> None:
        self._stale = True
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        # The overlay repaints with every move of the mouse; the last frame is still in the widget's texture.
        if self._stale:
            super().paintEvent(event)

    def resizeGL(self, width: int, height: int) -> None:
        self._stale = True
        super().resizeGL(width, height)

    def paintGL(self) -> None:
        self._stale = False
        start = time.perf_counter()
        super().paintGL()
        self.GetRenderWindow().WaitForCompletion()
        self.drawn.emit(time.perf_counter() - start)
