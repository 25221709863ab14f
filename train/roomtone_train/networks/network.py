"""A recipe's network in its two forms, and the float weights that pass between them."""

import inspect
from pathlib import Path
from typing import Any

import keras

from roomtone import ConfigError

from ..recipe.recipe import Recipe
from .architectures import ARCHITECTURES
from .state import POOLED, Sequences, Steps


class Network:
    """`model` is the form that trains: it takes whole sequences of features."""

    def __init__(self, recipe: Recipe, outputs: int, patches: bool = False) -> None:
        if recipe.architecture not in ARCHITECTURES:
            raise ConfigError(f"architecture must be one of {', '.join(ARCHITECTURES)}, not {recipe.architecture!r}")
        self._recipe, self._outputs = recipe, outputs
        self._architecture = architecture = ARCHITECTURES[recipe.architecture]
        self._bands = (recipe.front_end.bands // architecture.fold, architecture.fold)
        memory = Sequences()
        features = keras.Input((recipe.frames if patches else None, *self._bands), name="features")
        self.model = keras.Model(features, self._build(features, memory))
        self._rows = memory.rows
        self.states = tuple(Steps(self._rows).states.values())
        self.many_steps = bool(self.states) and not memory.recurrent and not recipe.look_ahead

    def folded(self, features: Any) -> Any:
        """`(batch, frames, bands)` as `model` takes it."""
        return keras.ops.reshape(features, (*features.shape[:2], *self._bands))

    def streaming(self) -> keras.Model:
        """The form that converts, with the weights that `model` has now."""
        policy = keras.config.dtype_policy()
        keras.config.set_dtype_policy("float32")
        # Given one step, the converter would fix that length in the graph; given two, the runtime can resize it.
        frames = self._recipe.frames * (2 if self.many_steps else 1)
        inputs = {"features": keras.Input((frames, *self._bands), batch_size=1, name="features")}
        memory = Steps(self._rows)
        outputs = self._build(inputs["features"], memory)
        outputs.pop(POOLED, None)
        streaming = keras.Model(inputs | memory.inputs(), outputs | memory.outputs())
        keras.config.set_dtype_policy(policy)
        _copy_weights(self.model, streaming)
        return streaming

    def load(self, weights: Path) -> None:
        """Start from a streaming model's weights. Only a last layer may differ, as it does for other labels."""
        unfilled = _copy_weights(keras.saving.load_model(weights), self.model)
        if set(unfilled) - {"logits"}:
            raise ConfigError(f"{weights} does not fit the recipe {self._recipe.name}: no weights for {unfilled[0]}")

    def _build(self, features: Any, memory: Sequences | Steps) -> dict[str, Any]:
        build = self._architecture.build
        try:
            inspect.signature(build).bind(features, memory, self._outputs, **self._recipe.network)
        except TypeError as error:
            raise ConfigError(f"the [network] table of {self._recipe.name}: {error}") from None
        return build(features, memory, self._outputs, **self._recipe.network)


def _copy_weights(source: keras.Model, target: keras.Model) -> list[str]:
    """Copies between layers of the same name and shapes, and returns the names of those left out."""
    available = {layer.name: layer.get_weights() for layer in source.layers}
    unfilled = []
    for layer in target.layers:
        values = available.get(layer.name, [])
        if [value.shape for value in values] == [tuple(weight.shape) for weight in layer.weights]:
            layer.set_weights(values)
        elif layer.weights:
            unfilled.append(layer.name)
    return unfilled
