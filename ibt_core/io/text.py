"""XYZ, TXT, CSV, ASC and PTS: a table with one point on each line."""

from pathlib import Path

from ibt_core.cloud import Cloud, Source
from ibt_core.fields import colour_fields, column_name, is_unnamed
from ibt_core.io.annotation import is_annotation
from ibt_core.io.columns import Columns, cloud_from_columns, ordered_columns
from ibt_core.io.digits import quoted
from ibt_core.io.formats import Request, Stored
from ibt_core.io.records import write_text
from ibt_core.io.table import read_table
from ibt_core.io.table_layout import COMMENT
from ibt_core.progress import Progress

_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def read(path: Path, request: Request) -> Cloud:
    def show(block: Columns) -> None:
        if request.preview:
            request.preview(cloud_from_columns(block, request.xyz_columns, Source(), by_position=True).xyz)

    table = read_table(path, request.progress, on_block=show)
    layout = table.layout
    comments = [line[mark.end() :] if (mark := COMMENT.match(line)) else line for line in layout.preamble]
    own = {
        "suffix": path.suffix.lower(),
        "style": {
            "separator": layout.dialect.separator or " ",
            "decimal": layout.dialect.decimal if layout.dialect.separator != "," else ".",
            "newline": table.newline,
        },
        "header": layout.header,
        "count_line": layout.promised is not None,
        "preamble": [
            line for line, text in zip(layout.preamble, comments, strict=True) if not is_annotation(text)
        ],
    }
    source = Source(
        comments=tuple(text.rstrip() for text in comments), named=layout.header is not None, own=own
    )
    cloud = cloud_from_columns(table.columns, request.xyz_columns, source, by_position=True)
    source.xyz_type = "float64" if source.xyz_type.startswith("float") else source.xyz_type
    if skipped := layout.skipped:
        cloud.notes += (f"Lines not taken for points: {len(skipped)}, such as {skipped[0][:60]!r}.",)
    if layout.promised is not None and layout.promised < len(cloud.xyz):
        cloud.notes += (f"Its count line says {layout.promised:,}, but it holds {len(cloud.xyz):,} points.",)
    return cloud


def write(path: Path, cloud: Cloud, progress: Progress) -> Stored:
    suffix, source = path.suffix.lower(), cloud.source
    columns = {
        name: values for name, values in ordered_columns(cloud).items() if values.dtype.kind in "iufbU"
    }
    own = source.own
    if own.get("suffix") != suffix:
        leica = suffix == ".pts" and "intensity" in columns
        columns = _in_leica_order(columns, cloud) if leica else columns
        own = {
            "style": {"separator": _SEPARATORS.get(suffix, " "), "newline": "\n"},
            "header": "" if suffix in _SEPARATORS else None,
            "count_line": leica,
        }
    separator, header = own["style"]["separator"], own["header"]
    axes = dict(zip(source.axes, "xyz", strict=True))
    names = [axes[name] if name in axes and is_unnamed(name) else name for name in columns]
    # Readers of spaced tables skip "#" lines. A spreadsheet, pandas or Leica's software would trip over them.
    commented = separator == " " and not own["count_line"] and header in (None, "#", "# ")
    obvious = names == [*"xyz", *map(column_name, range(3, len(names)))]
    if header is None and commented and not obvious:
        header = "# "
    lines = list(own.get("preamble", []))
    if commented:
        lines += [f"# {text}" for text in source.comments if "preamble" not in own or is_annotation(text)]
    if header is not None:
        lines.append(header + separator.join(quoted(name, separator) for name in names))
    if own["count_line"]:
        lines.append(str(len(cloud.xyz)))
    with path.open("wb") as stream:
        stream.write("".join(line + own["style"]["newline"] for line in lines).encode())
        write_text(stream, columns.values(), progress, **own["style"])
    stored = [name for name in columns if name not in axes]
    return Stored(stored, comments=commented, names=header is not None, kept_comments="preamble" in own)


def _in_leica_order(columns: Columns, cloud: Cloud) -> Columns:
    first = (*cloud.source.axes, "intensity", *colour_fields(cloud.fields))
    return {name: columns[name] for name in first} | columns
