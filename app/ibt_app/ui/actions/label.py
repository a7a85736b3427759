"""The actions of Label mode."""

from ibt_app.ui.actions.row import Row

# fmt: off
ROWS = (
    Row("save", "File|save", "Save Labels", "Save the labels beside the scan", "Ctrl+S", "content-save-outline"),
    Row("always_save", "File|save", "Save Labels When Moving On", "Save without asking when you change scan or close", "", "", True),
    Row("undo", "Edit|history", "Undo", "Take back the last change", "Ctrl+Z", "undo"),
    Row("redo", "Edit|history", "Redo", "Make the change again", "Ctrl+Shift+Z; Ctrl+Y", "redo"),

    Row("tool_none", "Label|tools", "Navigate", "Turn the scan without painting", "V", "cursor-default-outline", True, "tool"),
    Row("tool_spread", "Label|tools", "Spreading Click", "Give a whole region the chosen part with one click", "S", "cursor-default-click-outline", True, "tool"),
    Row("tool_brush", "Label|tools", "Brush", "Paint on the surface", "B", "brush", True, "tool"),
    Row("tool_lasso", "Label|tools", "Lasso", "Paint inside a freehand outline", "L", "lasso", True, "tool"),
    Row("tool_polygon", "Label|tools", "Polygon", "Paint inside clicked corners", "G", "vector-polygon", True, "tool"),
    Row("tool_box", "Label|tools", "Box", "Paint inside a rectangle", "M", "selection-drag", True, "tool"),
    Row("tool_grow", "Label|tools", "Grow", "Fill the surface from a point up to its creases", "W", "format-color-fill", True, "tool"),
    Row("erase", "Label|options", "Erase", "Make the hand tools remove labels", "E", "eraser", True),
    Row("through", "Label|options", "Select Right Through", "Make the hand tools also take points behind the visible surface", "T", "", True),
    Row("smaller_brush", "Label|options", "Smaller Brush", "Make the brush smaller", "["),
    Row("larger_brush", "Label|options", "Larger Brush", "Make the brush larger", "]"),
    Row("tool_cut", "Label|scope", "Cut Out", "Lasso one object out of a scene", "C", "content-cut", True, "tool"),
    Row("tool_clip", "Label|scope", "Clipping Box", "Hide and protect what is outside a box", "X", "crop", True, "tool"),
    Row("segment", "Label|scope", "Segment What Is Shown", "Run the model on the points that are cut out or in the box, alone", "K", "auto-fix"),
    Row("show_all", "Label|scope", "Show the Whole Scan", "Remove the cut and the clipping box", "Shift+C"),

    *(Row(f"part_{key}", "Label/Choose Part", f"Part {key}", f"Paint with part {key} of the list", str(key)) for key in range(1, 10)),
    Row("add_part", "Label/Parts", "Add", "Add a part to the folder's list", "A", "plus"),
    Row("rename_part", "Label/Parts", "Rename", "Rename the chosen part, in every scan of the folder", "F2", "pencil-outline"),
    Row("recolour_part", "Label/Parts", "Change Colour…", "Give the chosen part another colour", "", "palette-outline"),
    Row("merge_part", "Label/Parts", "Merge Into…", "Give the chosen part's points to another part", "", "call-merge"),
    Row("lock_part", "Label/Parts", "Lock or Unlock", "A locked part neither loses nor gains points", "Ctrl+L", "lock-outline"),
    Row("delete_part", "Label/Parts", "Delete", "Remove the chosen part, and its labels in this scan", "", "trash-can-outline"),
    Row("from_prediction", "Label/Start From", "Prediction", "Take the model's labels, except where you set them by hand"),
    Row("from_file", "Label/Start From", "File", "Take the labels inside the scan's file, except where you set them by hand"),
    Row("from_nothing", "Label/Start From", "Nothing", "Remove every label"),

    Row("uncertainty", "Label|review", "Show Uncertainty", "Colour the points by how doubtful their labels are", "U", "", True),
    Row("next_doubt", "Label|review", "Next Doubtful Region", "Fly to the next place worth a look", "N", "crosshairs-question"),
    Row("done", "Label|review", "Done", "Accept this scan's predicted labels as truth", "", "", True),
    Row("done_and_next", "Label|review", "Done and Next", "Accept the labels, save, and open the next scan that is not done", "Ctrl+Return; Ctrl+Enter", "check"),
)
# fmt: on
