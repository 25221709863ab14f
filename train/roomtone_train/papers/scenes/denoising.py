"""Removes the voice from whole test clips."""

from pathlib import Path
from typing import Any

import keras
import numpy as np

from roomtone import VoiceSuppressor
from roomtone.dsp.conditioning import Conditioner, FrameDelay
from roomtone.model.card import Card
from roomtone.samples import Floats
from roomtone.stages.masking import Renderer, masks_towards

from ...networks.network import Network
from ...networks.published import CONTEXT
from ...recipe.recipe import Recipe

_FRAMES_A_CALL = 256  # at the published width, where one layer's output is then 0.5 GB
_MOST_FRAMES_A_CALL = 1024


class _Sliding(keras.Model):
    """Cuts the overlapping windows on the device: `(1, frames + CONTEXT - 1, bins)` to `(frames, bins)`."""

    def __init__(self, model: keras.Model) -> None:
        super().__init__(name="sliding", dtype="float32")
        self.model, self.built = model, True

    def call(self, features: Any) -> Any:
        count = features.shape[1] - CONTEXT + 1
        windows = keras.ops.stack([features[0, start : start + count] for start in range(CONTEXT)], axis=1)
        return keras.ops.cast(self.model(windows[..., None], training=False)["output"], "float32")


class Denoiser:
    """The residual suppressor in Keras, where a GPU can take many frames at once.

    Gives what `VoiceSuppressor` gives for the same weights in float, through the same masks and rendering."""

    def __init__(self, recipe: Recipe, weights: Path, sample_rate: int) -> None:
        self.card = Card(recipe.name, "suppress", "features", recipe.front_end, look_ahead=recipe.look_ahead)
        self.framing = recipe.front_end.framing.at_rate(sample_rate)
        network = Network(recipe, outputs=recipe.front_end.bins)
        network.load(weights)
        self._sliding = _Sliding(network.model)
        self._most = min(_MOST_FRAMES_A_CALL, round(_FRAMES_A_CALL / recipe.network.get("width", 1)))

    def ambience(self, samples: Floats) -> Floats:
        front_end, renderer = self.card.front_end, Renderer(self)
        frames = Conditioner(front_end.framing, self.framing.rate).process(np.pad(samples, (0, renderer.latency)))
        assert frames, "the padding alone makes a frame"
        estimates = self._estimates(front_end.features(np.square(frames.heard)))
        frames = FrameDelay(self.card.look_ahead).process(frames)
        masks = masks_towards(estimates, frames.heard, front_end)
        return renderer.process(frames.spectra, masks, frames.offsets)[: len(samples)]

    def _estimates(self, features: Floats) -> Floats:
        count = len(features)
        size = -(-count // -(-count // self._most))  # equal calls, which compile once
        padded = np.pad(features, ((CONTEXT - 1, -count % size), (0, 0)))[None]
        calls = (padded[:, start : start + size + CONTEXT - 1] for start in range(0, count, size))
        return np.concatenate([self._sliding.predict_on_batch(call) for call in calls])[:count]


class StandIn:
    """A converted suppressor in the residual one's place."""

    def __init__(self, source: str, sample_rate: int) -> None:
        self._suppressor = VoiceSuppressor(sample_rate, source)

    def ambience(self, samples: Floats) -> Floats:
        self._suppressor.reset()
        return np.concatenate([self._suppressor.process(samples), self._suppressor.flush()])
