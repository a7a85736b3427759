"""Which device runs a model, and in which precision."""

import torch

from ibt_core.errors import IbtError

PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


def available_devices() -> dict[str, str]:
    """Each device's name for `load_model` and its name for people, fastest first. The last is "cpu"."""
    devices = {f"cuda:{n}": torch.cuda.get_device_name(n) for n in range(torch.cuda.device_count())}
    if torch.backends.mps.is_available():
        devices["mps"] = "Apple GPU"
    return devices | {"cpu": "CPU"}


def choose_device(name: str) -> torch.device:
    """The device for "auto", "cpu", "cuda", "cuda:1" or "mps"."""
    wanted = name.strip().lower()
    if wanted == "cpu":
        return torch.device("cpu")
    devices = available_devices()
    for device in devices:
        if wanted in ("auto", device, device.partition(":")[0]):
            return torch.device(device)
    hint = " This build of torch has no CUDA." if wanted.startswith("cuda") and not torch.version.cuda else ""
    raise IbtError(f"There is no device {name!r} here. Choose from: auto, {', '.join(devices)}.{hint}")


def choose_precision(name: str, device: torch.device) -> torch.dtype:
    """One of `PRECISIONS`, or for "auto" the fastest type that the device computes natively."""
    if name in PRECISIONS:
        return PRECISIONS[name]
    if name != "auto":
        raise IbtError(f"{name!r} is no precision. Choose from: auto, {', '.join(PRECISIONS)}.")
    if device.type == "cuda" and torch.cuda.get_device_capability(device) >= (7, 0):
        return torch.float16
    if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported():
        return torch.bfloat16
    return torch.float32


def is_out_of_memory(error: RuntimeError) -> bool:
    """Only CUDA's allocator has an error type of its own. MPS, cuBLAS and CUDA's start-up say it in words."""
    text = str(error).lower()
    return isinstance(error, torch.OutOfMemoryError) or "out of memory" in text or "alloc_failed" in text
