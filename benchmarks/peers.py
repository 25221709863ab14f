"""Other projects' detectors and suppressors. Each function opens one stream."""

import runpy
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from scipy.signal import resample_poly

import roomtone

CHUNK = 512


def _folder(package: str) -> Path:
    """Importing these packages would load much that their models do not need."""
    return Path(find_spec(package).origin).parent


@cache
def _silero_model():
    import onnxruntime

    one_thread = onnxruntime.SessionOptions()
    one_thread.inter_op_num_threads = one_thread.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(_folder("silero_vad") / "data/silero_vad.onnx", one_thread)


class Silero:
    def __init__(self) -> None:
        self._run, self._heard = _silero_model().run, np.zeros((1, 576), "f4")
        self._inputs = {"input": self._heard, "sr": np.array(16_000), "state": np.zeros((2, 1, 128), "f4")}

    def __call__(self, chunk: np.ndarray) -> np.ndarray:
        self._heard[0, :64] = self._heard[0, CHUNK:]
        self._heard[0, 64:] = chunk
        answer, self._inputs["state"] = self._run(None, self._inputs)
        return answer[0]


def ten_vad() -> Callable:
    from ten_vad import TenVad

    vad = TenVad(256)
    return lambda chunk: [vad.process(half)[0] for half in (chunk * 32767).astype(np.int16).reshape(2, -1)]


def earshot() -> Callable:
    from earshot import Detector

    vad = Detector()
    return lambda chunk: [vad.predict_f32(chunk[:256]), vad.predict_f32(chunk[256:])]


DETECTORS: dict[str, Callable[[], Callable]] = {
    "roomtone": lambda: roomtone.VoiceDetector().process,
    "Silero VAD": Silero,
    "TEN VAD": ten_vad,
    "Earshot": earshot,
}


def probabilities(detector: Callable, audio: np.ndarray) -> np.ndarray:
    """One for each 16 ms. Every detector hears 32 ms and answers at once."""
    whole = audio[: len(audio) // CHUNK * CHUNK].reshape(-1, CHUNK)
    return np.ravel([np.resize(detector(chunk), 2) for chunk in whole])


@cache
def _rnnoise():
    return runpy.run_path(str(_folder("pyrnnoise") / "rnnoise.py"))


def rnnoise_voice(audio: np.ndarray) -> np.ndarray:
    """RNNoise works at 48 kHz, 20 ms late; both are undone here."""
    library, delay = _rnnoise(), 960
    wide = resample_poly(audio, 3, 1)
    frames = np.pad(wide, (0, delay + -len(wide) % 480)).clip(-1, 1).reshape(-1, 480)
    state = library["create"]()
    voice = np.concatenate([library["process_mono_frame"](state, frame)[0] for frame in frames]) / 32767
    library["destroy"](state)
    return resample_poly(voice[delay : delay + len(wide)], 1, 3).astype(np.float32)
