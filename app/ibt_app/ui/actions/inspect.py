"""The actions of Inspect mode."""

from ibt_app.ui.actions.row import Row

# fmt: off
ROWS = (
    Row("export_inspection", "File|export", "Export Attention and Gates…", "Write what Inspect mode shows as NPZ or as PLY fields"),
    Row("next_layer", "View/Inspect", "Next Layer", "Step through the three layers, then show them side by side", "Y", "layers-outline"),
    Row("previous_channel", "View/Inspect", "Previous Channel", "Show the channel before", ","),
    Row("next_channel", "View/Inspect", "Next Channel", "Show the channel after", "."),
    Row("reset_gates", "View/Inspect", "Reset Gates", "Undo every what-if", "", "restore"),
)
# fmt: on
