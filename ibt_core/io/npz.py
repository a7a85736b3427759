"""numpy's files, read without pickles and without trusting the sizes in their headers."""

import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO

import numpy as np

from ibt_core.io.checks import FormatError, check_array, check_room, first_line

_LARGEST_UNPACKED_BYTES = 1 << 28


class StoredArray:
    """An array in an open NPY stream. Like an HDF5 dataset, it is read by `[()]` or `[index]`."""

    def __init__(
        self, name: str, stream: IO[bytes], size: int, unpacked: dict[str, np.ndarray] | None = None
    ) -> None:
        npy = np.lib.format
        try:
            read_header = (
                npy.read_array_header_1_0 if npy.read_magic(stream)[0] == 1 else npy.read_array_header_2_0
            )
            self.shape, self._fortran, self.dtype = read_header(stream, max_header_size=1 << 20)
        except (SyntaxError, tokenize.TokenError) as error:
            raise FormatError("has a damaged NPY header") from error
        self._unpacked = unpacked if size <= _LARGEST_UNPACKED_BYTES else None
        self._name, self._stream, self._start = name, stream, stream.tell()
        if not self.dtype.hasobject:
            check_array(name, self.shape, self.dtype.itemsize)
            check_room(math.prod(self.shape) * self.dtype.itemsize, size - self._start, "bytes")

    def __getitem__(self, index: int | tuple[()]) -> np.ndarray:
        if self.dtype.hasobject:
            raise FormatError(
                "holds pickled Python objects, which could run code when loaded. Save plain arrays instead"
            )
        if isinstance(index, int) and self._unpacked is not None:
            if self._name not in self._unpacked:
                self._unpacked[self._name] = self[()]
            return np.array(self._unpacked[self._name][index])
        if isinstance(index, int) and not self._fortran:
            size = math.prod(self.shape[1:]) * self.dtype.itemsize
            self._stream.seek(self._start + index * size)
            return np.frombuffer(bytearray(self._stream.read(size)), self.dtype).reshape(self.shape[1:])
        self._stream.seek(0)
        return np.lib.format.read_array(self._stream, allow_pickle=False, max_header_size=1 << 20)[index]


@lru_cache(maxsize=1)
def _unpacked_arrays(contents: tuple[tuple[str, int, int], ...]) -> dict[str, np.ndarray]:
    """The last archive's arrays of many shapes. To seek in one is to unpack all that comes before."""
    return {}


@contextmanager
def open_arrays(path: Path) -> Iterator[dict[str, StoredArray]]:
    """The arrays of an NPZ file by name, or the one array of an NPY file under the name `points`."""
    with path.open("rb") as stream:
        zipped = stream.read(2) == b"PK"
        stream.seek(0)
        if not zipped:
            yield {"points": StoredArray(path.stem, stream, path.stat().st_size)}
            return
        try:
            with zipfile.ZipFile(stream) as archive:
                unpacked = _unpacked_arrays(
                    tuple((m.filename, m.CRC, m.file_size) for m in archive.infolist())
                )
                members = {m.filename[:-4]: m for m in archive.infolist() if m.filename.endswith(".npy")}
                yield {
                    name: StoredArray(name, archive.open(m), m.file_size, unpacked)
                    for name, m in members.items()
                }
        except (zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
            raise FormatError(f"is cut off or damaged ({first_line(error)})") from error


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """An NPZ file. Unlike `numpy.savez`, this takes any name, `file` included."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)
