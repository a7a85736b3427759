"""A set of points, or a surface, drawn in each view with that view's colours."""

from collections.abc import Sequence

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData
from vtkmodules.vtkRenderingCore import vtkActor, vtkPolyDataMapper, vtkRenderer

from ibt_app.state.detail import NOTHING, Drawn
from ibt_app.state.views import Paint

_SURFACE_SHADER = """//VTK::Color::Impl
    if (opacity < 0.5) discard;
    opacity = 1.0;
"""
# Each point is a disc shaded as a ball, darker with distance. VTK's own spheres and its eye-dome lighting
# each double the time of a software frame.
_POINT_SHADER = f"""{_SURFACE_SHADER}
    vec2 onDisc = (2.0 * gl_PointCoord - 1.0) * roundness;
    float offCentre = dot(onDisc, onDisc);
    if (offCentre > 1.0) discard;
    float behind = clamp((1.0 / (gl_FragCoord.w * focusDistance) - 0.9) * 3.0, 0.0, 1.0);
    ambientColor *= 0.62 + 0.42 * sqrt(1.0 - offCentre) - 0.1 * (onDisc.x + onDisc.y);
    ambientColor *= 1.0 - 0.3 * behind;
"""


class Layer:
    def __init__(self, renderers: Sequence[vtkRenderer]) -> None:
        self.drawn = NOTHING
        self.colours: list[np.ndarray] = []
        """(n, 4) uint8 for each view in use, before shading."""
        self._actors = [_new_actor() for _ in renderers]
        for renderer, actor in zip(renderers, self._actors, strict=True):
            renderer.AddActor(actor)
            _set_look(actor, surface=False)

    def load(self, drawn: Drawn) -> None:
        was_surface, surface = self.drawn.faces is not None, drawn.faces is not None
        self.drawn, self.colours = drawn, []
        positions = vtkPoints()
        positions.SetData(numpy_to_vtk(drawn.points, deep=True))
        corners = np.arange(len(drawn.points)) if drawn.faces is None else drawn.faces.ravel()
        cells = vtkCellArray()
        if len(corners):
            ids = numpy_to_vtkIdTypeArray(corners.astype(np.int64), deep=True)
            cells.SetData(3 if surface else len(corners), ids)
        for actor in self._actors:
            data = vtkPolyData()
            data.SetPoints(positions)
            (data.SetPolys if surface else data.SetVerts)(cells)
            actor.GetMapper().SetInputData(data)
            if surface != was_surface:
                _set_look(actor, surface)

    def paint(self, paints: Sequence[Paint]) -> None:
        indices, shade = self.drawn.indices, self.drawn.shade
        self.colours = [paint(indices) for paint in paints] if len(indices) else []
        for actor, colours in zip(self._actors, self.colours, strict=False):
            shaded = colours if shade is None else (colours * shade >> 8).astype(np.uint8)
            actor.GetMapper().GetInput().GetPointData().SetScalars(numpy_to_vtk(shaded, deep=True))

    def show(self, visible: bool, point_size: float) -> None:
        """`point_size` is in device pixels."""
        # Over dense points the relief shows the shape, and a full ball on each would only add grain.
        roundness = 0.0 if point_size < 3.5 else 1.0 if self.drawn.shade is None or point_size > 9 else 0.6
        for actor in self._actors:
            actor.SetVisibility(visible and len(self.drawn.indices) > 0)
            actor.GetProperty().SetPointSize(point_size)
            actor.GetShaderProperty().GetFragmentCustomUniforms().SetUniformf("roundness", roundness)

    def fade_around(self, distance: float) -> None:
        for actor in self._actors:
            actor.GetShaderProperty().GetFragmentCustomUniforms().SetUniformf("focusDistance", distance)


def _new_actor() -> vtkActor:
    mapper = vtkPolyDataMapper()
    mapper.SetInputData(vtkPolyData())
    mapper.SetColorModeToDirectScalars()
    mapper.SetVBOShiftScaleMethod(0)
    actor = vtkActor()
    actor.SetMapper(mapper)
    actor.ForceOpaqueOn()
    return actor


def _set_look(actor: vtkActor, surface: bool) -> None:
    material = actor.GetProperty()
    material.SetLighting(surface)
    material.SetAmbient(0.35 if surface else 1)
    material.SetDiffuse(0.7 if surface else 0)
    code = _SURFACE_SHADER if surface else _POINT_SHADER
    actor.GetShaderProperty().AddFragmentShaderReplacement("//VTK::Color::Impl", True, code, False)
