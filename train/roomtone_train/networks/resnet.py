"""The first three stages of ResNet-18, as a teacher. What it learned of pictures' textures carries over to spectra."""

from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from roomtone import ConfigError
from roomtone._util.text import printable
from roomtone.model.card import DataSource

from .state import POOLED, Memory

Tensor = Any

IMAGE_WEIGHTS = DataSource("ImageNet-1k, through ResNet-18's weights", "non-commercial research", "Russakovsky et al.")


def resnet(features: Tensor, memory: Memory, outputs: int) -> dict[str, Tensor]:
    """Layers are named as in timm and torchvision. No weight depends on the number of frames."""
    change = features - ops.mean(features, axis=1, keepdims=True)
    colours = ops.concatenate([features + weight * change for weight in (1, 2, 3)], axis=-1)
    x = ops.relu(_conv(colours, 64, 7, (2, 1), "conv1", "bn1"))
    x = layers.MaxPooling2D(3, 2, "same")(x)
    for stage, width in enumerate((64, 128, 256), 1):
        for block in range(2):
            name, stride = f"layer{stage}.{block}", 1 if x.shape[-1] == width else 2
            y = ops.relu(_conv(x, width, 3, stride, f"{name}.conv1", f"{name}.bn1"))
            if stride > 1:
                x = _conv(x, width, 1, stride, f"{name}.downsample.0", f"{name}.downsample.1")
            x = ops.relu(x + _conv(y, width, 3, 1, f"{name}.conv2", f"{name}.bn2"))
    halves = layers.Flatten()(layers.AveragePooling2D((x.shape[1], x.shape[2] // 2))(x))
    # Standardised, so that a student minds each of its values alike.
    pooled = layers.BatchNormalization(momentum=0.95, center=False, scale=False, name="standardised")(halves)
    logits = layers.Dense(outputs, name="logits")(layers.Dropout(0.3)(halves))
    return {"output": logits, "embedding": pooled, POOLED: pooled}


def _conv(x: Tensor, channels: int, kernel: int, strides: Any, name: str, norm_name: str) -> Tensor:
    if strides != 1 and kernel > 1:  # "same" would put a strided kernel off the centre that it was trained on
        x = layers.ZeroPadding2D(kernel // 2)(x)
    x = layers.Conv2D(channels, kernel, strides, "same" if strides == 1 else "valid", use_bias=False, name=name)(x)
    return layers.BatchNormalization(momentum=0.9, epsilon=1e-5, name=norm_name)(x)


def load_pretrained(model: keras.Model, path: Path) -> None:
    """Fills a `resnet` from a PyTorch ResNet-18's `.safetensors` file."""
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    try:
        stored = load_file(path)
        for layer in model.layers:
            if isinstance(layer, layers.Conv2D):
                layer.set_weights([np.transpose(stored[f"{layer.name}.weight"], (2, 3, 1, 0))])
            elif isinstance(layer, layers.BatchNormalization) and layer.scale:
                parts = ("weight", "bias", "running_mean", "running_var")
                layer.set_weights([stored[f"{layer.name}.{part}"] for part in parts])
    except (OSError, SafetensorError, KeyError, ValueError, TypeError) as error:
        raise ConfigError(printable(f"{path} does not hold this network's weights: {error!r:.200}")) from None
