"""Names the place from what the suppressor leaves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .errors import AudioError, ModelError
from .inference import Graph
from .masking import Masker
from .model_file import Model, ModelSource, load_model
from .samples import Floats, as_float, blocks, checked_rate
from .spectrum import Analyzer, power

MIN_SECONDS = 1.0


@dataclass(frozen=True, eq=False)
class Patch:
    """What the network made of one stretch of ambience. `embedding` is empty if the network has none."""

    logits: Floats
    embedding: Floats
    silent: bool


class PatchScorer:
    """Cuts a stream of spectra into the scene network's fixed-length inputs and runs it on each."""

    def __init__(self, model: Model, sample_rate: int) -> None:
        self._front_end, self._labels = model.card.front_end, model.card.labels
        self.framing = self._front_end.framing.at_rate(sample_rate)
        self._frames = model.card.frames * self._front_end.average
        self.patch_samples = self._frames * self.framing.hop
        self._graph = Graph(model)
        if self._graph.outputs["output"]["shape"][-1] != len(self._labels):
            raise ModelError(f"the network of {model.card.name} does not give one score for each label in its card")
        if model.suppressor and model.suppressor.card.front_end.framing != self._front_end.framing:
            raise ModelError(f"the model {model.card.name} and its suppressor frame their input differently")
        self.reset()

    def reset(self) -> None:
        self._ring = np.zeros((self._frames, self._front_end.bins), np.float32)
        self._heard = 0

    def process(self, spectra: np.ndarray, masks: Floats | None = None) -> list[Patch]:
        """The patches that these spectra complete, heard through the suppressor's masks if there is one."""
        ambience = power(spectra, self._front_end.bins)
        if masks is not None:
            ambience *= np.square(masks[:, : self._front_end.bins])
        patches = []
        while len(ambience):
            position = self._heard % self._frames
            part, ambience = ambience[: self._frames - position], ambience[self._frames - position :]
            self._ring[position : position + len(part)] = part
            self._heard += len(part)
            if self._heard % self._frames == 0:
                patches.append(self._score(self._ring))
        return patches

    def flush(self) -> list[Patch]:
        """A last patch that overlaps the one before, if much is left; a stream shorter than a patch is repeated."""
        rest = self._heard % self._frames
        if self._heard < self._frames:
            return [self._score(np.resize(self._ring[:rest], self._ring.shape))] if rest else []
        return [self._score(np.roll(self._ring, -rest, axis=0))] if 2 * rest >= self._frames else []

    def probabilities(self, patches: Sequence[Patch]) -> dict[str, float]:
        """One answer from several patches of the same place. Digital silence has no say beside real sound."""
        heard = [patch for patch in patches if not patch.silent] or patches
        logits = np.mean([patch.logits for patch in heard], axis=0, dtype=np.float64)
        odds = np.exp(logits - logits.max())
        return dict(zip(self._labels, (odds / odds.sum()).tolist(), strict=True))

    def _score(self, ambience: Floats) -> Patch:
        graph = self._graph
        graph.run(graph.input_coding.encode(self._front_end.features(ambience)), [])
        embedding = graph.read("embedding") if "embedding" in graph.outputs else np.empty(0, np.float32)
        return Patch(graph.read("output"), embedding, silent=not ambience.any())


class SceneClassifier:
    """Names the place that a clip was recorded in, whether or not someone is talking.

    >>> noise = np.random.default_rng(0).normal(0, 0.05, 5 * 16000)
    >>> probabilities = SceneClassifier(sample_rate=16000).classify(noise)
    >>> place = max(probabilities, key=probabilities.get)
    """

    def __init__(self, sample_rate: int = 16_000, model: ModelSource = "scenes") -> None:
        self.sample_rate = checked_rate(sample_rate)
        self.model = load_model(model, "scene")
        self.labels = self.model.card.labels
        self._scorer = PatchScorer(self.model, self.sample_rate)
        self._analyzer = Analyzer(self._scorer.framing)
        self._masker = Masker(self.model.suppressor, self.sample_rate) if self.model.suppressor else None

    def reset(self) -> None:
        """Forget the stream so far. `classify` does this itself."""
        self._analyzer.reset()
        self._scorer.reset()
        if self._masker:
            self._masker.reset()

    def classify(self, audio: ArrayLike) -> dict[str, float]:
        """The probability of each label, for one second of audio or more."""
        samples = as_float(audio)
        if len(samples) < MIN_SECONDS * self.sample_rate:
            raise AudioError(f"a scene needs one second of audio or more, not {len(samples) / self.sample_rate:.3f} s")
        self.reset()
        return self._scorer.probabilities(self.patches(samples) + self._scorer.flush())

    def patches(self, chunk: ArrayLike) -> list[Patch]:
        """The network's raw results for the patches that `chunk` completes in a stream."""
        patches = []
        for block in blocks(as_float(chunk)):
            spectra = self._analyzer.process(block)
            patches += self._scorer.process(*self._masker.process(spectra) if self._masker else (spectra,))
        return patches
