"""How a network remembers. An architecture is written once against `Memory` and built twice: over whole sequences
for training, and step by step, from built-in layers only and with its state in the open, for conversion.

Tensors are `(batch, time, bands, channels)`.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Any, Protocol

import keras
from keras import layers, ops

from roomtone.model.card import State

Tensor = Any

POOLED = "pooled"  # an output for training's extra heads, which is not converted
Row = tuple[int, int]  # the bands and channels of one step

_INT8_STEP = 1 / 96  # about what conversion gives a change of state


class Memory(Protocol):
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
    """Memory over whole sequences. It counts the `rows` of each shape that a streaming twin must keep."""

    def __init__(self) -> None:
        self.rows: Counter[Row] = Counter()
        self.recurrent = False

    def with_past(self, x: Tensor, frames: int) -> Tensor:
        self.rows[x.shape[2:]] += frames
        return layers.ZeroPadding2D(((frames, 0), (0, 0)))(x)

    def recur(self, x: Tensor, units: int, name: str) -> Tensor:
        self.rows[x.shape[2], units] += 1
        self.recurrent = True
        return Recurrence(name=f"{name}_state")(_drive(x, units, name))


class Steps:
    """Memory as inputs and outputs. Every tensor and every reshape costs time, so rows of one shape share a tensor."""

    def __init__(self, rows: Mapping[Row, int]) -> None:
        self.states = {row: State(f"state_{index}", f"next_state_{index}") for index, row in enumerate(rows)}
        self._inputs = {row: keras.Input((rows[row], *row), 1, name=state.input) for row, state in self.states.items()}
        self._kept: dict[Row, list[Tensor]] = {row: [] for row in rows}

    def inputs(self) -> dict[str, Tensor]:
        return {state.input: self._inputs[row] for row, state in self.states.items()}

    def outputs(self) -> dict[str, Tensor]:
        return {state.output: ops.concatenate(self._kept[row], axis=1) for row, state in self.states.items()}

    def with_past(self, x: Tensor, frames: int) -> Tensor:
        x = ops.concatenate([self._recall(x.shape[2:], frames), x], axis=1)
        self._kept[x.shape[2:]].append(x[:, -frames:])
        return x

    def recur(self, x: Tensor, units: int, name: str) -> Tensor:
        state = self._recall((x.shape[2], units), 1)
        drive = _drive(x, units, name) + layers.Conv2D(2 * units, 1, use_bias=False, name=f"{name}_state")(state)
        state += _change(state, drive)
        self._kept[x.shape[2], units].append(state)
        return state

    def _recall(self, row: Row, count: int) -> Tensor:
        start = sum(part.shape[1] for part in self._kept[row])
        return self._inputs[row][:, start : start + count]
