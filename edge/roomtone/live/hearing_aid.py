"""Plays what the microphone hears, with the gains of the current scene."""

import difflib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..errors import ConfigError
from ..events import SILENCE, UNKNOWN
from .config import Config, OutputConfig
from .mixer import Mixer
from .part import Message
from .playback import Speaker
from .portaudio import PortAudio


class HearingAid(Speaker):
    """Only `hear` runs on the audio thread. It has a suppressor of its own, so it never waits for the analysis."""

    def __init__(self, rate: int, config: Config, labels: Sequence[str]) -> None:
        super().__init__(rate, config.output)
        self._mixer = Mixer(rate, config.suppressor, config.output)
        self._labels = [*labels, SILENCE, UNKNOWN]
        self._scene: str | None = None
        self.configure(config.output)

    @property
    def bypass(self) -> bool:
        return self._config.bypass

    def hear(self, samples: np.ndarray) -> None:
        self.buffer.write(self._mixer.process(samples))

    def open(self, audio: PortAudio) -> None:
        self._mixer.fade_in()
        super().open(audio)

    def configure(self, config: OutputConfig) -> None:
        """Takes new gains, limit and bypass."""
        for label in config.scenes.keys() - self._labels:
            close = difflib.get_close_matches(label, self._labels, 1)
            hint = f"did you mean {close[0]}?" if close else f"its scenes are {', '.join(self._labels)}"
            raise ConfigError(f"output.scenes.{label}: the scene model has no such scene; {hint}")
        self._config = config
        self._mixer.adjust(config, self._scene)

    def toggle_bypass(self) -> None:
        self.configure(replace(self._config, bypass=not self.bypass))

    def send(self, message: Message) -> None:
        if message["event"] == "scene":
            self._scene = message["label"]
            self._mixer.adjust(self._config, self._scene)

    def counts(self) -> dict[str, float]:
        return super().counts() | {"bypass": self.bypass}
