"""The actions of the scan list and of Compare mode."""

from ibt_app.ui.actions.row import Row

# fmt: off
ROWS = (
    Row("previous_scan", "File|scans", "Previous Scan", "Open the scan above in the list", "PgUp", "chevron-up"),
    Row("next_scan", "File|scans", "Next Scan", "Open the scan below in the list", "PgDown", "chevron-down"),
    Row("find_scan", "File|scans", "Find Scan", "Search the list of scans by name", "Ctrl+F", "magnify"),
    Row("export_figure", "File|export", "Export Figure…", "Save the comparison as a print figure: PNG, PDF or SVG", "", "image-multiple-outline"),
    Row("export_report", "File|export", "Export Report…", "Write the evaluation as HTML, JSON and CSV", "", "file-chart-outline"),
    Row("overlay", "View/Compare", "Overlay in One View", "Show the errors over the parts in one view, or three views side by side", "O", "layers-outline", True),
    Row("pin_figure", "View/Compare", "Add to Figure", "Keep this scan and this angle as a row of the next exported figure", "P", "image-plus-outline"),
    Row("evaluate", "Model|evaluate", "Evaluate All", "Score the model on the open data set, in the background", "Ctrl+Shift+R", "chart-box-outline"),
    Row("stop_evaluating", "Model|evaluate", "Stop Evaluating", "Stop; the scores so far are kept", "", "stop-circle-outline"),
)
# fmt: on
