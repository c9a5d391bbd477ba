"""Turn raw footage into a frame-interpolation dataset, measure it, and train on it.

The names below are imported on first use, so that `import uhdn` costs nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from uhdn import model as model
    from uhdn.api import build as build
    from uhdn.api import run_until as run_until
    from uhdn.errors import UhdnError as UhdnError
    from uhdn.integrity import verify as verify
    from uhdn.recipe import load_recipe as load_recipe
    from uhdn.report.table1 import stats as stats
    from uhdn.store.dataset import Dataset as Dataset
    from uhdn.store.dataset import open_dataset as open_dataset

_HOMES = {
    "build": "api",
    "run_until": "api",
    "UhdnError": "errors",
    "verify": "integrity",
    "load_recipe": "recipe",
    "stats": "report.table1",
    "Dataset": "store.dataset",
    "open_dataset": "store.dataset",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"uhdn.{_HOMES[name]}"), name)
    if name in ("model", "training", "inference", "export"):
        return importlib.import_module(f"uhdn.{name}")
    raise AttributeError(f"module 'uhdn' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, "model", "__version__"]
