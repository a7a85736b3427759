"""Unsaved work on disk: a copy of the labels, then a record for each gesture since.

A record is its length, its CRC-32, a line of JSON and raw arrays. Reading stops at the first record that is
not whole, so a crash can cost only the gesture that was being written.
"""

import hashlib
import json
import os
import struct
import sys
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ibt_core.errors import FileError
from ibt_core.folders import data_folder
from ibt_core.io.atomic import atomic_path
from ibt_core.io.saved_labels import parts_from_json, parts_to_json
from ibt_core.labeling.state import Facts, LabelState, Patch, narrowed

_VERSION = 1
_FRAME = struct.Struct("<QI")
_REWRITE_BYTES = 256 * 2**20


@dataclass(frozen=True)
class Subject:
    """Which scan a journal is about."""

    path: str
    shape: int | None
    fingerprint: str
    saved_stamp: str
    """The saved labels that the work started from, to tell if others have replaced them since."""


def journal_folder() -> Path:
    try:
        return data_folder("journals")
    except OSError as error:
        # Labelling goes on without a journal. The first write there tells the user why.
        return Path(error.filename)


def scan_key(path: Path, shape: int | None) -> str:
    """A file name that stands for one scan."""
    return hashlib.sha256(os.fsencode(path.resolve()) + f"#{shape}".encode()).hexdigest()[:24]


def journal_path(path: Path, shape: int | None, fingerprint: str) -> Path:
    # Work on other coordinates under the same name stays where it is, in case that file comes back.
    return journal_folder() / f"{scan_key(path, shape)}-{fingerprint[-16:]}.journal"


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._size = 0
        # A write outlives the process at once. Only a power cut needs the slow flush, so that runs aside.
        self._flusher = ThreadPoolExecutor(1, "journal")

    def record(self, subject: Subject, state: LabelState, patches: Sequence[Patch]) -> None:
        """Note that `patches` have led to `state`. After an error, the next call catches up."""
        size, self._size = self._size, 0
        try:
            if 0 < size < _REWRITE_BYTES and self.path.exists():
                arrays = [array for patch in patches for array in (patch.where, patch.labels, patch.origins)]
                with self.path.open("ab") as file:
                    size += _write(file, {"facts": [p.facts and _stored(p.facts) for p in patches]}, arrays)
            elif self.path.exists():
                with atomic_path(self.path) as draft:
                    size = _begin(draft, subject, state)
            else:
                size = _begin(self.path, subject, state)
        except OSError as error:
            raise FileError(self.path, f"cannot be written: {error.strerror or error}") from error
        self._size = size
        self._flusher.submit(self._flush)

    def clear(self) -> None:
        self._size = 0
        if sys.platform == "win32":
            self._flusher.submit(int).result()  # A file that is being flushed cannot be deleted there.
        with suppress(OSError):
            self.path.unlink()

    def close(self) -> None:
        self._flusher.shutdown()

    def _flush(self) -> None:
        with suppress(OSError), self.path.open("rb+") as file:
            os.fsync(file.fileno())


def replay(path: Path) -> tuple[Subject, LabelState] | None:
    """The labels that a journal leads to. None if there is no journal, or not one whole record."""
    records = _records(path)
    first = next(records, None)
    if first is None:
        return None
    head, (labels, origins) = first
    labels, origins = (np.broadcast_to(values, head["points"]) for values in (labels, origins))
    state = LabelState(labels.astype(np.int32), origins.astype(np.uint8), _facts(head["facts"]))
    for change, arrays in records:
        threes = zip(arrays[::3], arrays[1::3], arrays[2::3], change["facts"], strict=True)
        state.apply(
            [
                Patch(where, labels, origins, facts and _facts(facts))
                for where, labels, origins, facts in threes
            ]
        )
    return Subject(**head["subject"]), state


def has_journal(path: Path, shape: int | None) -> bool:
    return any(journal_folder().glob(f"{scan_key(path, shape)}-*.journal"))


def journalled_scans() -> list[tuple[Path, int | None]]:
    """The scans, still on disk, that have unsaved work: each one's path and shape, the latest first."""
    found = {}
    for path in journal_folder().glob("*.journal"):
        with suppress(OSError, ValueError, KeyError), path.open("rb") as file:
            file.seek(_FRAME.size)
            subject = json.loads(file.readline())["subject"]
            # A scan that was written after its journal most likely has other points now.
            if Path(subject["path"]).stat().st_mtime <= path.stat().st_mtime:
                found[Path(subject["path"]), subject["shape"]] = path.stat().st_mtime
    return sorted(found, key=found.__getitem__, reverse=True)


def _begin(path: Path, subject: Subject, state: LabelState) -> int:
    head = {"subject": asdict(subject), "points": len(state.labels), "facts": _stored(state.facts)}
    with path.open("wb") as file:
        return _write(file, head, [narrowed(state.labels), narrowed(state.origins)])


def _write(file: BinaryIO, head: dict[str, Any], arrays: Sequence[np.ndarray]) -> int:
    head = {"version": _VERSION, "arrays": [(array.dtype.str, len(array)) for array in arrays], **head}
    pieces = [memoryview(json.dumps(head).encode() + b"\n"), *(array.data for array in arrays)]
    check = 0
    for piece in pieces:
        check = zlib.crc32(piece, check)
    length = sum(piece.nbytes for piece in pieces)
    file.writelines([_FRAME.pack(length, check), *pieces])
    return _FRAME.size + length


def _records(path: Path) -> Iterator[tuple[dict[str, Any], list[np.ndarray]]]:
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        return
    except OSError as error:
        raise FileError(path, f"cannot be read: {error.strerror or error}") from error
    end = 0
    while end + _FRAME.size < len(data):
        length, check = _FRAME.unpack_from(data, end)
        start = end + _FRAME.size
        end = start + length
        if not length or end > len(data) or zlib.crc32(memoryview(data)[start:end]) != check:
            return
        offset = data.index(b"\n", start) + 1
        head, arrays = json.loads(data[start:offset]), []
        if head["version"] > _VERSION:
            raise FileError(path, "holds unsaved labels from a newer IBT Studio. Update to get them back")
        for kind, count in head["arrays"]:
            arrays.append(np.frombuffer(data, kind, count, offset))
            offset += arrays[-1].nbytes
        yield head, arrays


def _stored(facts: Facts) -> dict[str, Any]:
    return {"parts": parts_to_json(facts.parts), "category": facts.category, "done": facts.done}


def _facts(stored: dict[str, Any]) -> Facts:
    return Facts(parts_from_json(stored["parts"]), stored["category"], stored["done"])
