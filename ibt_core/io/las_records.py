"""What a LAS file holds around its points: the header, and the records before and after them.

They are kept as bytes. laspy would drop waveforms, and its objects would bring it into the window's process.
"""

import shutil
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from ibt_core.cloud import Cloud, Source
from ibt_core.io.checks import FormatError
from ibt_core.io.records import bytes_left

COMMENTS = ("IBT Studio", 1)
"""The user and record id of our own records, which hold comment lines."""
_RECORD = struct.Struct("<2x16sHH32x")
_EXTENDED_RECORD = struct.Struct("<2x16sHQ32x")
_WKT, _GEO_KEYS, _WAVEFORMS = ("LASF_Projection", 2112), ("LASF_Projection", 34735), ("LASF_Spec", 65535)
_WAVEFORMS_AT, _EXTENDED_AT = 227, 235
_DATE = slice(90, 94)
_LARGEST_KEPT = 1 << 24


def read_records(stream: IO[bytes]) -> Source:
    size, head = bytes_left(stream), stream.read(375)
    if not head.startswith(b"LASF"):
        raise FormatError("is not a LAS file: it does not begin with 'LASF'")
    header_size, points_at, count = struct.unpack_from("<HII", head.ljust(104), 94)
    if not 227 <= header_size <= points_at <= size or count * _RECORD.size > points_at:
        raise FormatError("is cut off or damaged: its header does not fit in the file")
    stream.seek(0)
    source = Source(own={"header": stream.read(points_at), "extended": []})
    contents: dict[tuple[str, int], bytes] = {}
    for key, start, length in _walk(stream, _RECORD, header_size, count, points_at):
        contents[key] = contents.get(key, b"") + source.own["header"][start + _RECORD.size : start + length]
    start, count = 0, 0
    if head[25] >= 4:
        start, count = struct.unpack_from("<QI", head, _EXTENDED_AT)
    elif head[25] == 3 and head[6] & 2 and header_size >= _EXTENDED_AT:
        (start,), count = struct.unpack_from("<Q", head, _WAVEFORMS_AT), 1
    for key, at, length in _walk(stream, _EXTENDED_RECORD, start, count if start > points_at else 0, size):
        if key[0] != "copc":  # COPC's index points at compressed chunks, which writing moves.
            stream.seek(at)
            kept = stream.read(length if length <= _LARGEST_KEPT else _EXTENDED_RECORD.size)
            source.own["extended"].append((kept, at, length, key == _WAVEFORMS or head[25] == 3))
            contents[key] = kept[_EXTENDED_RECORD.size :]
    source.comments = tuple(contents.get(COMMENTS, b"").decode(errors="replace").splitlines())
    source.crs = contents.get(_WKT, b"").rstrip(b"\0").decode(errors="replace") or _epsg(
        contents.get(_GEO_KEYS, b"")
    )
    return source


def _walk(
    stream: IO[bytes], layout: struct.Struct, start: int, count: int, end: int
) -> Iterator[tuple[tuple[str, int], int, int]]:
    """The ids, the start and the whole length of each record."""
    for _ in range(count):
        if start + layout.size > end:
            if layout is _RECORD:
                return  # Writers miscount these, and the points are where the header says all the same.
            raise FormatError("is cut off: the records after its points are not all there")
        stream.seek(start)
        user, number, length = layout.unpack(stream.read(layout.size))
        if layout is _EXTENDED_RECORD and start + layout.size + length > end:
            raise FormatError("is cut off: the records after its points are not all there")
        yield (user.partition(b"\0")[0].decode(errors="replace"), number), start, layout.size + length
        start += layout.size + length


def _epsg(geo_keys: bytes) -> str | None:
    codes = {
        key: code
        for key, place, _, code in struct.iter_unpack("<4H", geo_keys[8 : len(geo_keys) // 8 * 8])
        if not place
    }
    code = codes.get(3072) or codes.get(2048)  # The projected system, or else the geographic one.
    return f"EPSG:{code}" if code and code != 32767 else None


def crs_record(crs: str) -> tuple[str, int, bytes] | None:
    """The ids and the contents of the record that declares a CRS."""
    if crs.startswith("EPSG:") and crs[5:].isdecimal() and (code := int(crs[5:])) < 32767:
        model, key = (2, 2048) if 4000 <= code < 5000 else (1, 3072)
        return (*_GEO_KEYS, struct.pack("<12H", 1, 1, 0, 2, 1024, 0, 1, model, key, 0, 1, code))
    return (*_WKT, crs.encode() + b"\0") if "[" in crs else None


def append_extended_records(path: Path, cloud: Cloud) -> None:
    """Put the records that followed the points after those of a new file, and say so in its header."""
    records = cloud.source.own.get("extended", ())
    with path.open("rb+") as stream:
        minor_version = stream.read(26)[25]
        if "header" in cloud.source.own:
            stream.seek(_DATE.start)  # laspy puts today in place of a date that is not set.
            stream.write(cloud.source.own["header"][_DATE])
        first, waveforms = stream.seek(0, 2), 0
        for kept, at, length, is_waveform in records:
            waveforms = stream.tell() if is_waveform else waveforms
            if len(kept) == length:
                stream.write(kept)
            else:
                _copy_record(cloud.path, at, kept, length, stream)
        if minor_version >= 3:
            stream.seek(_WAVEFORMS_AT)
            stream.write(struct.pack("<Q", waveforms))
        if minor_version >= 4:
            stream.write(struct.pack("<QI", first if records else 0, len(records)))


def _copy_record(original: Path | None, at: int, head: bytes, length: int, stream: IO[bytes]) -> None:
    """A record that was too large to keep in memory, from the file that was read."""
    if original is not None and original.is_file():
        with original.open("rb") as old:
            old.seek(at)
            if old.read(len(head)) == head and bytes_left(old) >= length - len(head):
                end = stream.tell() + length
                old.seek(at)
                shutil.copyfileobj(old, stream)
                stream.seek(stream.truncate(end))
                return
    raise FormatError(f"cannot be written: its waveforms are in {original}, which has moved or changed")
