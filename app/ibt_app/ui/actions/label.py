"""The actions of Label mode."""

from ibt_app.ui.actions.row import Row

# fmt: off
ROWS = (
    Row("save", "File|save", "Save Labels", "Save the labels beside the scan", "Ctrl+S", "content-save-outline"),
    Row("undo", "Edit|history", "Undo", "Take back the last change", "Ctrl+Z", "undo"),
    Row("redo", "Edit|history", "Redo", "Make the change again", "Ctrl+Shift+Z; Ctrl+Y", "redo"),
)
# fmt: on
