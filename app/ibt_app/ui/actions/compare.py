"""The actions of the scan list and of Compare mode."""

from ibt_app.ui.actions.row import Row

# fmt: off
ROWS = (
    Row("previous_scan", "File|scans", "Previous Scan", "Open the scan above in the list", "PgUp", "chevron-up"),
    Row("next_scan", "File|scans", "Next Scan", "Open the scan below in the list", "PgDown", "chevron-down"),
)
# fmt: on
