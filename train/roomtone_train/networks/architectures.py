"""The shipped networks. Each maps features `(batch, frames, bands / fold, fold)` to named outputs.

ReLU6 keeps activations in a range that int8 resolves well. Folding neighbouring bins into channels makes the first
convolution several times quicker. Speech's harmonics lie below 3 kHz, so the bins there get most of the work.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from keras import layers, ops

from . import published
from .resnet import resnet
from .state import POOLED, Memory

Tensor = Any
Outputs = dict[str, Tensor]

_FINE_BINS = 96


@dataclass(frozen=True)
class Architecture:
    """`build(features, memory, outputs, **options)`; `outputs` is the size of its `output`'s last axis."""

    build: Callable[..., Outputs]
    fold: int = 1


def _conv(x: Tensor, channels: int, kernel: Any, name: str, **options: Any) -> Tensor:
    options = {"activation": "relu6", "kernel_initializer": "lecun_normal", **options}
    return layers.Conv2D(channels, kernel, name=name, **options)(x)


def _across(x: Tensor, channels: int, width: int, name: str, **options: Any) -> Tensor:
    """A convolution over frequency alone."""
    return _conv(x, channels, (1, width), name, padding="same", **options)


def detector(
    features: Tensor,
    memory: Memory,
    outputs: int,
    *,
    band_channels: Sequence[int] = (32, 24),
    channels: int = 48,
    dilations: Sequence[int] = (1, 2, 4, 8, 16, 32),
) -> Outputs:
    """Convolutions over two frames of spectrum, then dilated ones over time. With no recurrence, one call can take
    any number of steps."""
    split, (first, *later) = _FINE_BINS // features.shape[-1], band_channels
    fine = _conv(features[:, :, : split + 2], first, (2, 3), "fine", strides=(2, 1))
    coarse = _conv(features[:, :, split:], first, (2, 5), "coarse", strides=(2, 5))
    x = ops.concatenate([fine, coarse], axis=2)
    for index, width in enumerate(later):
        x = _conv(memory.with_past(x, 1), width, (2, 3), f"bands_{index}", strides=(1, 1 if index else 2))
    x = _conv(x, channels, (1, x.shape[2]), "merge")
    for index, dilation in enumerate(dilations):
        past = memory.with_past(x, 2 * dilation)
        change = _conv(past, channels, (3, 1), f"time_{index}", dilation_rate=(dilation, 1), activation=None)
        x = ops.relu6(x + change)
    return {"output": _conv(x, outputs, 1, "logit", activation=None)}


def suppressor(
    features: Tensor,
    memory: Memory,
    outputs: int,
    *,
    channels: int = 32,
    band_units: int = 32,
    units: Sequence[int] = (160, 160),
) -> Outputs:
    """A recurrent layer in each of 32 bands follows that band's background; recurrent layers over the whole spectrum
    follow the voice. Convolutions over frequency join the two into a mask."""
    fold, frames = features.shape[-1], features.shape[1] or -1
    split, group = _FINE_BINS // fold, 5

    def regrouped(x: Tensor, bands: int) -> Tensor:
        return layers.Reshape((frames, bands, x.shape[2] * x.shape[3] // bands))(x)

    fine = _across(features[:, :, :split], channels, 5, "fine")
    coarse = _conv(features[:, :, split:], channels, (1, group), "coarse", strides=(1, group))
    detail = ops.concatenate([fine, coarse], axis=2)
    bands = memory.recur(_across(detail, channels, 3, "bands"), band_units, "band_memory")

    x = _across(bands, 32, 4, "down", strides=(1, 2))
    x = _conv(regrouped(x, 1), units[0], 1, "whole")
    for index, size in enumerate(units):
        x = memory.recur(x, size, f"memory_{index}")
    context = regrouped(_conv(x, 16 * detail.shape[2], 1, "up"), detail.shape[2])

    x = _across(context, channels, 3, "context", activation=None) + _across(
        bands, channels, 3, "recall", activation=None
    )
    x = ops.relu6(x + detail)
    x = _across(x, channels, 3, "refine")
    x = ops.relu6(_across(x, channels, 1, "gather", activation=None) + detail)
    fine = regrouped(_across(x[:, :, :split], fold, 3, "fine_mask", activation=None), 1)
    coarse = regrouped(_across(x[:, :, split:], fold * group, 1, "coarse_mask", activation=None), 1)
    nyquist = coarse[..., features.shape[2] * fold - outputs :]  # unheard, so it follows its neighbour
    return {"output": ops.concatenate([fine, coarse, nyquist], axis=-1)}


def classifier(
    features: Tensor,
    memory: Memory,
    outputs: int,
    *,
    channels: Sequence[int] = (24, 32, 48, 48, 64),
    dropout: float = 0.3,
    texture: bool = False,
) -> Outputs:
    """Plain convolutions and pooling, all of which the Edge TPU maps. The embedding keeps frequencies apart.

    With `texture`, a second input channel holds each band's changes around its mean, which no microphone colours."""

    def block(x: Tensor, width: int, kernel: int, stride: int, name: str) -> Tensor:
        x = layers.Conv2D(width, kernel, strides=stride, padding="same", use_bias=False, name=name)(x)
        return ops.relu6(layers.BatchNormalization(momentum=0.95, name=f"{name}_norm")(x))

    x, spectrum = features, layers.AveragePooling2D((features.shape[1], 1))(features)
    if texture:
        x = ops.concatenate([x, 3 * (x - spectrum)], axis=-1)
    for index, width in enumerate(channels):
        x = block(x, width, 3 if index else 5, 2 if index in (0, 2, 3) else 1, f"block_{index}")
    x = block(x, 32, 1, 1, "narrow")
    pools = (layers.AveragePooling2D, layers.MaxPooling2D)
    pooled = layers.Flatten()(ops.concatenate([pool((x.shape[1], 1))(x) for pool in pools], axis=-1))
    x = layers.Dense(56, activation="relu6", name="hidden")(layers.Dropout(dropout)(pooled))
    # Training makes the network deaf to a place's colour, which `learn` needs.
    embedding = ops.concatenate([pooled, layers.Flatten()(3 * spectrum)], axis=-1)
    return {"output": layers.Dense(outputs, name="logits")(x), "embedding": embedding, POOLED: pooled}


ARCHITECTURES = {
    "detector": Architecture(detector, fold=8),
    "suppressor": Architecture(suppressor, fold=4),
    "classifier": Architecture(classifier),
    "resnet": Architecture(resnet),
    "dcase_baseline": Architecture(published.dcase_baseline),
    "attentive_atrous": Architecture(published.attentive_atrous),
    "residual_suppressor": Architecture(published.residual_suppressor),
}
