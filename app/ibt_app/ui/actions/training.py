"""The actions of training."""

from ibt_app.ui.actions.row import Row

# fmt: off
ROWS = (
    Row("train", "Model|train", "Train…", "Train a model on a folder of labelled scans", "Ctrl+T", "school-outline"),
)
# fmt: on
