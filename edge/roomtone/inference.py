"""Runs a model's network on a stream of power spectra, carrying its state from step to step."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from .errors import ModelError
from .features import FrontEnd
from .interpreter import open_interpreter
from .model_file import Model
from .samples import Floats

_STEPS_A_CALL = (64, 16, 4, 1)
_HIGH_HALVES = np.s_[:, (sys.byteorder == "little") :: 2]


@dataclass(frozen=True)
class Coding:
    """How a tensor holds real numbers: as int8 with a scale and zero point, or as float32 when the scale is 0."""

    scale: float
    zero_point: int

    def encode(self, values: np.ndarray) -> np.ndarray:
        if not self.scale:
            return values.astype(np.float32)
        return np.clip(np.rint(values / self.scale) + self.zero_point, -128, 127).astype(np.int8)

    def decode(self, codes: np.ndarray) -> Floats:
        return (codes.astype(np.float32) - self.zero_point) * np.float32(self.scale or 1)


class Graph:
    """One interpreter, sized for a fixed number of steps a call. Tensors are named as in the network's signature."""

    def __init__(self, model: Model, steps: int = 1) -> None:
        self.interpreter = interpreter = open_interpreter(model)
        try:
            runner = interpreter.get_signature_runner()
            self.inputs, self.outputs = runner.get_input_details(), runner.get_output_details()
            del runner  # it would keep the interpreter from allocating
            features = self.inputs["features"]
            self.shape = tuple(features["shape"])
            if model.card.many_steps:
                self.shape = (1, steps * model.card.frames, *self.shape[2:])
                interpreter.resize_tensor_input(features["index"], self.shape)
            interpreter.allocate_tensors()
            self._features, self._output = features["index"], self.outputs["output"]["index"]
            self._states = [(self.inputs[s.input]["index"], self.outputs[s.output]["index"]) for s in model.card.states]
        except (KeyError, ValueError, RuntimeError) as error:
            raise ModelError(f"the network of {model.card.name} does not fit its card: {error!r:.200}") from None
        if np.prod(self.shape) != steps * model.card.frames * model.card.front_end.bands:
            raise ModelError(f"the network of {model.card.name} does not take the frames and bands in its card")
        self.input_coding = Coding(*features["quantization"])
        # The Python methods around these only forward their arguments, at a cost that shows on small networks.
        core = interpreter._interpreter
        self._set, self._invoke, self._get = core.SetTensor, core.Invoke, core.GetTensor

    def coding(self, output: str) -> Coding:
        return Coding(*self.outputs[output]["quantization"])

    def run(self, features: np.ndarray, states: list[np.ndarray]) -> np.ndarray:
        """The coded output for coded features. `states` is updated in place."""
        self._set(self._features, features.reshape(self.shape))
        for (index, _), state in zip(self._states, states):  # noqa: B905
            self._set(index, state)
        self._invoke()
        states[:] = [self._get(index) for _, index in self._states]
        return self._get(self._output)

    def read(self, output: str) -> Floats:
        """One of the last run's outputs, decoded and flat."""
        return self.coding(output).decode(self._get(self.outputs[output]["index"])).ravel()


class StreamingNetwork:
    """Power spectra in; out comes `activation` of the network's output, one row for each completed step."""

    def __init__(self, model: Model, activation: Callable[[Floats], Floats]) -> None:
        self._model, self._frames, self._front_end = model, model.card.frames, model.card.front_end
        self._step = Graph(model)
        self._graphs = {1: self._step}
        self.width = int(self._step.outputs["output"]["shape"][-1])
        if self._front_end.centre or self._front_end.average > 1:
            raise ModelError(f"the model {model.card.name} streams, so its front end cannot centre or average")
        self._encode = _encoder(self._front_end, self._step.input_coding)
        self._decode = _decoder(activation, self._step.coding("output"))
        self.reset()

    def reset(self) -> None:
        details = [self._step.inputs[state.input] for state in self._model.card.states]
        self._states = [Coding(*state["quantization"]).encode(np.zeros(state["shape"])) for state in details]
        self._pending: np.ndarray | None = None

    def process(self, power: Floats) -> Floats:
        """`(frames, front_end.bins)` to `(steps, width)`."""
        features = self._encode(power)
        if self._pending is not None:
            features, self._pending = np.concatenate((self._pending, features)), None
        if len(features) == self._frames:
            return self._decode(self._step.run(features, self._states).reshape(1, -1))
        outputs, start = [], 0
        for steps in _STEPS_A_CALL if self._model.card.many_steps else (1,):
            size = steps * self._frames
            while start + size <= len(features):
                outputs.append(self._graph(steps).run(features[start : start + size], self._states).ravel())
                start += size
        if start < len(features):
            self._pending = features[start:]
        if not outputs:
            return np.empty((0, self.width), np.float32)
        return self._decode(np.concatenate(outputs).reshape(-1, self.width))

    def _graph(self, steps: int) -> Graph:
        if steps not in self._graphs:
            self._graphs[steps] = Graph(self._model, steps)
        return self._graphs[steps]


def sigmoid(logits: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(logits / 2)


@lru_cache(32)
def _encoder(front_end: FrontEnd, coding: Coding) -> Callable[[Floats], np.ndarray]:
    if not coding.scale:
        return front_end.features
    # A float's top 16 bits give its logarithm to 0.02 dB, so one look-up does the log, scaling, rounding and clipping.
    levels = ((np.arange(0x7F00, dtype=np.uint32) << 16) | 0x8000).view(np.float32)
    look_up = coding.encode(front_end.scaled_log(levels)).take
    if front_end.mel:
        return lambda power: look_up(front_end.band_power(power).view(np.uint16)[_HIGH_HALVES], mode="clip")
    return lambda power: look_up(power.view(np.uint16)[_HIGH_HALVES], mode="clip")


def _decoder(activation: Callable[[Floats], Floats], coding: Coding) -> Callable[[Any], Floats]:
    if not coding.scale:
        return activation
    look_up = activation(coding.decode(np.arange(256, dtype=np.uint8).view(np.int8))).take
    return lambda codes: look_up(codes.view(np.uint8))
