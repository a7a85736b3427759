"""The options that say how a scan is read, which several subcommands share."""

import re
from dataclasses import dataclass
from typing import Any

from cyclopts import Parameter


@Parameter(name="*", group="Reading")
@dataclass(frozen=True)
class Reading:
    label_field: str | None = None
    """The field that holds the scan's labels, or `none`. By default it is found."""
    xyz_columns: str | None = None
    """The columns that are x, y and z, by name or counted from 0: `1,2,3` or `east,north,up`."""
    shape: int | None = None
    """One shape, counted from 0, of a file that holds many."""
    ignore_saved: bool = False
    """Leave out the labels that were saved beside the scan."""

    def options(self) -> dict[str, Any]:
        """For `read_cloud`, all but `shape`."""
        columns = self.xyz_columns
        return {
            "label_field": self.label_field,
            "xyz_columns": None
            if columns is None
            else re.split("," if "," in columns else r"\s+", columns.strip()),
            "saved": not self.ignore_saved,
        }


AS_FOUND = Reading()
