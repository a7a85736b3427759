"""Read, segment, label and write 3D point clouds with the Inductive Bias-aided Transformer."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ibt_core.cloud import Cloud as Cloud
    from ibt_core.datasets import open_dataset as open_dataset
    from ibt_core.errors import IbtError as IbtError
    from ibt_core.inference import available_devices as available_devices
    from ibt_core.inference import evaluate as evaluate
    from ibt_core.inference import load_model as load_model
    from ibt_core.inference.evaluation import score_scans as score_scans
    from ibt_core.inference.evaluation import worst_strips as worst_strips
    from ibt_core.io import read_cloud as read_cloud
    from ibt_core.io import write_cloud as write_cloud
    from ibt_core.training import train as train

# Each name loads on first use, so that `import ibt_core` costs nothing and never brings in torch.
_HOMES = {
    "Cloud": "cloud",
    "IbtError": "errors",
    "available_devices": "inference",
    "evaluate": "inference",
    "load_model": "inference",
    "open_dataset": "datasets",
    "read_cloud": "io",
    "score_scans": "inference.evaluation",
    "train": "training",
    "worst_strips": "inference.evaluation",
    "write_cloud": "io",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ibt_core' has no attribute {name!r}")
    return getattr(import_module(f"ibt_core.{_HOMES[name]}"), name)
