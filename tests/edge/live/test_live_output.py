import re
import threading

import numpy as np
import pytest

from roomtone.aid import HearingAid
from roomtone.config import load_config
from roomtone.live.capture import Source
from roomtone.live.config_watcher import ConfigWatcher
from roomtone.live.output import Output
from roomtone.live.playback import DriftBuffer
from roomtone.stages.masking import Masker

RATE, FRAMES = 48_000, 192


def tone(seconds, hertz=200, level=0.5):
    wave = level * np.sin(2 * np.pi * hertz / RATE * np.arange(round(seconds * RATE)))
    return np.stack([wave, wave], axis=1).astype(np.float32)


def steepest(samples):
    return np.abs(np.diff(samples, axis=0)).max()


def play(seconds, drift=0.0, writer_pause=(0, 0), reader_pause=(0, 0)):
    """Two devices with their own clocks: what was played, the buffer's fill at each read, and the dropouts."""
    buffer, source = DriftBuffer(RATE, FRAMES), tone(seconds * 1.01).reshape(-1, 2)
    ticks = np.arange(seconds * RATE // FRAMES) * FRAMES / RATE
    writes = ticks / (1 + drift) + np.random.default_rng(0).uniform(0, 0.002, len(ticks))
    writes[(writes > writer_pause[0]) & (writes < writer_pause[1])] = writer_pause[1]
    reads = ticks[((ticks <= reader_pause[0]) | (ticks >= reader_pause[1])) & (ticks < writes[-1])]
    played, fills, written = [], [], 0
    for due in np.searchsorted(writes, reads):
        for index in range(written, written := due):
            buffer.write(source[index * FRAMES : (index + 1) * FRAMES])
        fills.append(len(buffer))
        played.append(buffer.read(FRAMES))
    return np.concatenate(played), np.array(fills), buffer.dropouts


@pytest.mark.parametrize("drift", [-5e-4, -1e-4, 1e-4, 5e-4])
def test_drifting_clocks_neither_add_delay_nor_click(drift):
    played, fills, dropouts = play(100, drift)
    assert dropouts == 0
    assert fills.max() <= 4 * FRAMES
    assert steepest(played) < 1.3 * steepest(tone(1))


@pytest.mark.parametrize("pause", [{"writer_pause": (1, 1.1)}, {"writer_pause": (1, 3)}, {"reader_pause": (1, 3)}])
def test_the_delay_comes_back_after_a_hiccup_without_a_click(pause):
    played, fills, _ = play(10, **pause)
    assert fills.max() <= 0.2 * RATE
    assert fills[-200:].max() <= 4 * FRAMES
    assert steepest(played) < 1.5 * steepest(tone(1))


def test_a_reader_that_runs_ahead_after_a_stall_waits_for_the_writer():
    buffer, source = DriftBuffer(RATE, FRAMES), tone(3 * FRAMES / RATE)
    buffer.write(source[: 2 * FRAMES])
    buffer.read(FRAMES), buffer.read(FRAMES)
    threading.Timer(0.02, buffer.write, [source[2 * FRAMES :]]).start()
    np.testing.assert_array_equal(buffer.read(FRAMES, patience=60), source[2 * FRAMES :])
    assert buffer.dropouts == 0
    buffer.read(FRAMES, patience=0.001)
    assert buffer.dropouts == 1


def test_saved_gains_are_applied_and_a_mistake_leaves_the_old_ones(tmp_path, monkeypatch):
    monkeypatch.setattr("roomtone.live.config_watcher._POLL_SECONDS", 0)
    path, applied = tmp_path / "config.toml", []
    path.write_text("[output]\nvoice_db = 1")
    watcher = ConfigWatcher(path, {}, applied.append)
    for text, polls in [("", 1), ("[output]\nvoice_db = 2", 3), ("[output]\nvoice = 3", 3)]:
        path.write_text(text)
        for _ in range(polls):
            watcher.poll()
    assert [config.output.voice_db for config in applied] == [2]
    assert "did you mean voice_db" in watcher.fault().message


def test_the_live_output_plays_what_the_library_gives_with_one_suppressor(talk, monkeypatch):
    pcm, ear = talk[: 6 * 16_000], {"loss_db": {250: 20, 4000: 60}}
    probe = HearingAid(16_000, on_frame=lambda frame: None)
    probe.process(pcm)
    config = load_config(None, {"output": {"left": ear, "scenes": {probe.scene: {"ambience_db": -30}}}})
    wanted = HearingAid(16_000, config).process(pcm)
    output, played, scenes, maskers = Output(config, Source("test", 16_000, 1, config)), [], [], set()
    monkeypatch.setattr(output.speaker.buffer, "write", played.append)
    monkeypatch.setattr(Masker, "masks", lambda self, heard, real=Masker.masks: maskers.add(self) or real(self, heard))
    for batch in np.array_split(pcm, 60):
        for buffer in np.split(batch, 25):
            output.hear(buffer)
        scenes += output.scene_events()
    np.testing.assert_allclose(np.concatenate(played), wanted, atol=1e-6)
    assert scenes[-1].label == probe.scene and len(maskers) == 1
    assert re.fullmatch(r"L[+-]\d+ R-\d+ amb-30 dB  12 ms", output.status())
