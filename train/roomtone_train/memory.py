"""How a network remembers. An architecture is written once against `Memory` and built twice: over whole sequences
for training, and step by step, from built-in layers only and with its state in the open, for conversion.

Tensors are `(batch, time, bands, channels)`.
"""

import math
from typing import Any, Protocol

import keras
from keras import layers, ops

Tensor = Any

_INT8_STEP = 1 / 96  # about what conversion gives a change of state


class Memory(Protocol):
    """One network uses one of the two kinds, since all of its state shares one int8 scale."""

    def with_past(self, x: Tensor, frames: int) -> Tensor:
        """`x` preceded by its last `frames` steps."""

    def recur(self, x: Tensor, units: int, name: str) -> Tensor:
        """A gated recurrent layer for each band, with shared weights: a GRU without its reset gate."""


def _change(state: Tensor, drive: Tensor) -> Tensor:
    gate, candidate = ops.split(drive, 2, axis=-1)
    return ops.sigmoid(gate) * (ops.tanh(candidate) - state)


def _drive(x: Tensor, units: int, name: str) -> Tensor:
    return layers.Conv2D(2 * units, 1, name=f"{name}_input")(x)


class Recurrence(layers.Layer):
    def build(self, shape: tuple[int, ...]) -> None:
        self.kernel = self.add_weight(
            shape=(1, 1, shape[-1] // 2, shape[-1]), initializer=keras.initializers.Orthogonal(0.5)
        )

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return (*shape[:-1], shape[-1] // 2)

    def call(self, drive: Tensor) -> Tensor:
        kernel = self.kernel[0, 0]
        # In int8 a small change of state rounds to nothing. Every other example trains so, and both forms work.
        rounded = ops.cast(ops.mod(ops.cumsum(ops.ones_like(drive[:, 0, :1, :1], "int32"), axis=0) + 1, 2), "float32")

        def step(state: Tensor, now: Tensor) -> tuple[Tensor, Tensor]:
            change = _change(ops.cast(state, "float32"), ops.cast(now + ops.matmul(state, kernel), "float32"))
            change += ops.stop_gradient(rounded * (ops.round(change / _INT8_STEP) * _INT8_STEP - change))
            state = ops.cast(ops.cast(state, "float32") + change, now.dtype)
            return state, state

        start = ops.zeros_like(drive[:, 0, :, : kernel.shape[0]])
        return ops.swapaxes(ops.scan(step, start, ops.swapaxes(drive, 0, 1), unroll=4)[1], 0, 1)


class Sequences:
    """Memory over whole sequences. It counts the values that a streaming twin must keep."""

    def __init__(self) -> None:
        self.size = 0
        self.recurrent = False

    def with_past(self, x: Tensor, frames: int) -> Tensor:
        self.size += frames * math.prod(x.shape[2:])
        return layers.ZeroPadding2D(((frames, 0), (0, 0)))(x)

    def recur(self, x: Tensor, units: int, name: str) -> Tensor:
        self.size += x.shape[2] * units
        self.recurrent = True
        return Recurrence(name=f"{name}_state")(_drive(x, units, name))


class Steps:
    """Memory held in one flat tensor, since each tensor passed to the interpreter costs time."""

    def __init__(self, size: int) -> None:
        self.state = keras.Input((size,), batch_size=1, name="state")
        self._used = 0
        self._kept: list[Tensor] = []

    def next_state(self) -> Tensor:
        return ops.concatenate([ops.reshape(part, (1, -1)) for part in self._kept], axis=1)

    def with_past(self, x: Tensor, frames: int) -> Tensor:
        shape = (1, frames, *x.shape[2:])
        x = ops.concatenate([self._recall(shape), x], axis=1)
        self._kept.append(ops.reshape(x[:, -frames:], shape))
        return x

    def recur(self, x: Tensor, units: int, name: str) -> Tensor:
        state = self._recall((1, 1, x.shape[2], units))
        drive = _drive(x, units, name) + layers.Conv2D(2 * units, 1, use_bias=False, name=f"{name}_state")(state)
        self._kept.append(state + _change(state, drive))
        return self._kept[-1]

    def _recall(self, shape: tuple[int, ...]) -> Tensor:
        start, self._used = self._used, self._used + math.prod(shape)
        return ops.reshape(self.state[:, start : self._used], shape)
