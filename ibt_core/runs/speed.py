"""How fast this machine trains: a count of the arithmetic, at the rate of its last run."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from ibt_core.errors import FileError
from ibt_core.folders import cache_folder
from ibt_core.io.atomic import atomic_path
from ibt_core.runs.settings import Settings

# Multiply-adds of a forward pass that a whole training step gets through in a second. First guesses only.
_CORE_RATE = 6e9
_GPU_RATE = 2e12


@dataclass(frozen=True)
class Machine:
    gpu: bool
    cores: int

    @classmethod
    def here(cls, gpu: bool) -> "Machine":
        process = psutil.Process()
        allowed = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count() or 1
        return cls(gpu, min(allowed, psutil.cpu_count(logical=False) or allowed))


def scans_per_second(settings: Settings, machine: Machine, *, measured: bool = True) -> float:
    """Scans that one process trains on in a second. Without `measured`, earlier runs play no part."""
    # Small tensors leave further cores partly idle.
    rate = _GPU_RATE if machine.gpu else _CORE_RATE * _threads(settings, machine) ** 0.7
    if measured:
        with suppress(OSError, ValueError, TypeError):
            rate = max(float(json.loads(_rate_file(settings, machine).read_text())), 1e6)
    return rate / _multiply_adds(settings)


def remember_speed(settings: Settings, machine: Machine, scans: int, seconds: float) -> None:
    """Make later estimates from this run's speed."""
    with suppress(OSError, FileError), atomic_path(_rate_file(settings, machine)) as draft:
        draft.write_text(json.dumps(_multiply_adds(settings) * scans / seconds))


def _threads(settings: Settings, machine: Machine) -> int:
    return min(settings.threads or machine.cores, machine.cores)


def _rate_file(settings: Settings, machine: Machine) -> Path:
    return cache_folder("training-speed") / ("gpu" if machine.gpu else f"cpu-{_threads(settings, machine)}")


def _multiply_adds(settings: Settings) -> float:
    """Of one scan's forward pass."""
    edge = 128 * (16 + 64 * settings.position_encoding + 128 * settings.attention_pooling) * settings.pooling
    layer = settings.k * edge + 57_000 + settings.transformer * (41_000 + 160 * settings.points)
    return settings.points * (3 * layer + 400_000 + 360_000 * (settings.task == "parts"))
