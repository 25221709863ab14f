"""Opens a model's TFLite network in whichever interpreter this platform has."""

import platform
from importlib import import_module
from typing import Any

from .errors import ModelError, RoomtoneError
from .model_file import NETWORK, Model

_PACKAGE = "tflite_runtime" if platform.machine() == "armv7l" else "ai_edge_litert"


def litert() -> Any:
    """The interpreter's module."""
    try:
        return import_module(f"{_PACKAGE}.interpreter")
    except ImportError as error:
        package = _PACKAGE.replace("_", "-")
        raise RoomtoneError(f"neural models need a TFLite interpreter: pip install {package} ({error})") from None


def open_interpreter(model: Model) -> Any:
    """A fresh interpreter whose tensors are not yet allocated."""
    try:
        return litert().Interpreter(model_content=model.part(NETWORK), num_threads=1)
    except (ValueError, RuntimeError) as error:
        raise ModelError(f"the network of {model.card.name} cannot be opened: {error}".splitlines()[0]) from None
