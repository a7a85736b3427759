"""Messages between the window and its own children. Arrays cross in pieces, so no copy holds the GIL."""

import io
import pickle
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from ibt_app.workers.mapped import by_reference

_PIECE = 1 << 19


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        return by_reference(value)


def send(connection: Connection, message: object) -> None:
    buffers: list[pickle.PickleBuffer] = []
    _Pickler(head := io.BytesIO(), protocol=5, buffer_callback=buffers.append).dump(message)
    connection.send((head.getvalue(), [buffer.raw().nbytes for buffer in buffers]))
    for buffer in buffers:
        raw = buffer.raw()
        for start in range(0, raw.nbytes, _PIECE):
            connection.send_bytes(raw[start : start + _PIECE])


def receive(connection: Connection) -> Any:
    head, sizes = connection.recv()
    buffers = [np.empty(size, np.uint8).data for size in sizes]
    for buffer in buffers:
        for start in range(0, buffer.nbytes, _PIECE):
            connection.recv_bytes_into(buffer, start)
    return pickle.loads(head, buffers=buffers)
