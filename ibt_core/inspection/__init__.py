"""What the network did with a scan, and views of it. Plain numpy, so the window needs no torch."""

from ibt_core.inspection.result import Change, EdgeArrays, Inspection, PartGates
from ibt_core.inspection.views import VIEWS, Shown, View, show

__all__ = ["VIEWS", "Change", "EdgeArrays", "Inspection", "PartGates", "Shown", "View", "show"]
