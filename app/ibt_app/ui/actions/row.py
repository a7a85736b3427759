"""One row of the table of actions."""

from typing import NamedTuple


class Row(NamedTuple):
    id: str
    menu: str
    """Such as "File" or "View/Standard Views". After a bar comes the name of a section: "File|export"."""
    text: str
    tip: str
    keys: str = ""
    """Several are separated by "; "."""
    glyph: str = ""
    """The name of one of the Material Design Icons."""
    checkable: bool = False
    group: str = ""
    """At most one row of a group is checked."""
