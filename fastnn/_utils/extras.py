"""Optional packages, imported when a feature first needs them."""

import importlib
from types import ModuleType


def require(module: str, package: str, purpose: str) -> ModuleType:
    """Import `module`, or say which `package` to install for `purpose`."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{purpose} needs {package}: run `pip install {package}`", name=error.name
        ) from error
