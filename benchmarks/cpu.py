"""CPU time of each stage beside the peers, on a minute of the bundled clip at 16 kHz."""

import time
from collections.abc import Callable

import numpy as np
from material import RATE, table
from peers import Silero, earshot, rnnoise_voice, ten_vad

from roomtone import Listener, SceneClassifier, VoiceDetector, VoiceSuppressor
from roomtone.audio_files import read_audio
from roomtone.recordings import DEMO_CLIP

MINUTE = 60 * RATE
ROWS: list[tuple[str, int, Callable[[], Callable]]] = [
    ("Silero VAD", 512, Silero),
    ("TEN VAD", 512, ten_vad),
    ("Earshot", 512, earshot),
    *(("`VoiceDetector`", size, lambda: VoiceDetector().process) for size in (512, 160, RATE, MINUTE)),
    ("RNNoise, with resampling", MINUTE, lambda: rnnoise_voice),
    *(("`VoiceSuppressor`", size, lambda: VoiceSuppressor().process) for size in (256, 160, MINUTE)),
    *(("`low-latency`", size, lambda: VoiceSuppressor(model="low-latency").process) for size in (64, MINUTE)),
    ("`SceneClassifier`, with its suppressor", 5 * RATE, lambda: SceneClassifier().classify),
    *(("`Listener`", size, lambda: Listener().process) for size in (512, MINUTE)),
]


def seconds(process: Callable, chunks: list[np.ndarray]) -> float:
    start = time.process_time()
    for chunk in chunks:
        process(chunk)
    return time.process_time() - start


def main() -> None:
    audio = np.resize(read_audio(DEMO_CLIP, sample_rate=RATE, mono=True)[0], MINUTE)
    rounds = [[seconds(stream(), list(audio.reshape(-1, size))) for _, size, stream in ROWS] for _ in range(5)]
    costs = np.median(rounds, axis=0)
    rows = [
        [name, size, f"{cost / 0.6:.3f}%", f"{costs[0] / cost:.2f}"]
        for (name, size, _), cost in zip(ROWS, costs, strict=True)
    ]
    table(["", "Samples a call", "Share of one core", "Speed, Silero = 1"], rows)


if __name__ == "__main__":
    main()
