"""Decoded clips laid end to end in one array, from which the mixer gathers its samples."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from . import corpus, synthetic
from .corpus import Clip

FLAG_SAMPLES = 32  # the resolution of speech labels
SHORTEST = 2048  # shorter clips are padded to this


class Pool:
    """`audio` is int16. Clip `i` is `lengths[i]` samples from `starts[i]`, and `gains[i]` gives it an RMS of 1."""

    def __init__(self, clips: Sequence[Clip], sample_rate: int) -> None:
        self.sample_rate = sample_rate
        made_up = _made_up(max(2, min(200, len(clips) // 30)), sample_rate)
        with ThreadPoolExecutor() as threads:
            sounds = list(threads.map(lambda clip: _packed(corpus.decode(clip, sample_rate)), clips))
        sounds += [_packed(sound) for _, sound in made_up]
        self.recorded = tuple(clips)
        self.clips = [*clips, *(clip for clip, _ in made_up)]
        self.lengths = np.array([len(sound) for sound in sounds])
        self.starts = np.cumsum(self.lengths) - self.lengths
        flags = [self._speech_flags(clip, len(sound)) for clip, sound in zip(self.clips, sounds, strict=True)]
        self.gains = np.array([_gain(*pair) for pair in zip(sounds, flags, strict=True)], np.float32)
        self.speech = np.concatenate(flags)
        self.audio = np.concatenate(sounds)

    def chances(self, wanted: Sequence[bool], evenness: float = 0.5) -> np.ndarray:
        """How likely each wanted clip is to be drawn. At `evenness` 1 all groups are equal, at 0 all seconds are."""
        lengths = self.lengths * np.array(wanted)
        totals: Counter[str] = Counter()
        for clip, length in zip(self.clips, lengths.tolist(), strict=True):
            totals[clip.group] += length
        weights = lengths / np.array([max(1, totals[clip.group]) for clip in self.clips]) ** evenness
        return weights / (weights.sum() or 1)

    def _speech_flags(self, clip: Clip, length: int) -> np.ndarray:
        flags, per_second = np.zeros(length // FLAG_SAMPLES, bool), self.sample_rate / FLAG_SAMPLES
        for start, end in clip.speech:
            flags[round(start * per_second) : round(end * per_second)] = True
        return flags


def _packed(sound: np.ndarray) -> np.ndarray:
    packed = np.zeros(max(SHORTEST, len(sound) + -len(sound) % FLAG_SAMPLES), np.int16)
    packed[: len(sound)] = np.rint(sound * (32767 / max(np.abs(sound).max(initial=0), 1e-9)))
    return packed


def _gain(sound: np.ndarray, speech: np.ndarray) -> float:
    measured = sound.reshape(len(speech), -1)[speech] if speech.any() else sound
    return 1 / max(1.0, np.sqrt(np.mean(np.square(measured, dtype=np.float32))))


def _made_up(count: int, sample_rate: int) -> list[tuple[Clip, np.ndarray]]:
    rng = np.random.default_rng(0)
    return [
        (Clip(Path(), kind, "valid" if index % 8 == 1 else "train", f"made-up {kind} {index}"), make(rng, sample_rate))
        for kind, makers in synthetic.MAKERS.items()
        for make in makers
        for index in range(count)
    ]
