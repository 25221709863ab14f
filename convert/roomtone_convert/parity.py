"""How much a model lost in int8, measured through the runtime on audio that calibration did not see."""

import numpy as np

from roomtone import Model, ModelError, SceneClassifier, VoiceDetector, VoiceSuppressor
from roomtone.samples import Floats

LIMITS = {"voice": 0.02, "suppress": 0.05, "scene": 0.08}
_MEANINGS = {
    "voice": "the mean change in probability",
    "suppress": "the mean RMS change of the output, as a share of the input",
    "scene": "the mean share of probability that moved",
}


def int8_error(quantized: Model, exact: Model, clips: list[Floats]) -> float:
    return float(np.mean([_error(quantized, exact, clip) for clip in clips]))


def check(error: float, task: str, limit: float | None = None) -> None:
    limit = LIMITS[task] if limit is None else limit
    if not error <= limit:
        raise ModelError(
            f"int8 lost too much, so nothing was written: {_MEANINGS[task]} is {error:.3f} and --max-error is {limit}"
        )


def _error(quantized: Model, exact: Model, clip: Floats) -> float:
    rate, task = exact.card.front_end.framing.rate, exact.card.task
    if task == "voice":
        ours, theirs = (VoiceDetector(rate, model).process(clip) for model in (quantized, exact))
        return float(np.mean(np.abs(ours - theirs)))
    if task == "suppress":
        ours, theirs = (VoiceSuppressor(rate, model).process(clip) for model in (quantized, exact))
        return float(np.linalg.norm(ours - theirs) / (np.linalg.norm(clip) + 1e-9))
    clip = np.resize(clip, max(len(clip), rate))  # a recipe may train on less than the second that a scene needs
    first, second = (SceneClassifier(rate, model).classify(clip) for model in (quantized, exact))
    return sum(abs(first[label] - second[label]) for label in first) / 2
