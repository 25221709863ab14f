"""What is stored: exact where no voice is near, and free of voices whatever the suppressor does."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roomtone import VoiceDetector
from roomtone.audio_files import read_audio
from roomtone.dsp.lookahead import Fifo, SlidingWindow
from roomtone.stages.detector import NeuralStream
from roomtone.stages.guard import Guard
from roomtone.stages.guard.ceiling import Ceiling
from roomtone.stages.masking import Masker

RATE = 16_000


def stored(audio, rate=RATE, guard=None, **options):
    guard = guard or Guard(rate, **options)
    return np.concatenate([guard.process(audio), guard.flush()])


def hiss(seconds, rate=RATE, level=0.001):
    return np.random.default_rng(0).normal(0, level, round(seconds * rate)).astype(np.float32)


def fall_db(before, after, rate=RATE, band=(100, 8000)):
    hz = np.fft.rfftfreq(len(before), 1 / rate)
    chosen = (hz >= band[0]) & (hz < band[1])
    return 20 * np.log10(np.linalg.norm(np.fft.rfft(before)[chosen]) / np.linalg.norm(np.fft.rfft(after)[chosen]))


@pytest.fixture(scope="module")
def words(program):
    """ALSA's spoken channel names, "Front ..." and "Side ..." among them, after 3 s and before 5 s of silence."""
    sounds = Path(program("aplay")).resolve().parents[1] / "share/sounds/alsa"

    def read(name, rate=RATE):
        return np.pad(read_audio(sounds / f"{name}.wav", sample_rate=rate)[0].ravel(), (3 * rate, 5 * rate))

    return read


@pytest.fixture
def suspicious_detector(monkeypatch):
    judge = NeuralStream.judge
    monkeypatch.setattr(NeuralStream, "judge", lambda self, frames: np.full_like(judge(self, frames), 0.1))


@pytest.fixture
def deaf_suppressor(monkeypatch):
    monkeypatch.setattr(Masker, "masks", lambda self, heard: np.ones_like(heard))


@given(st.lists(st.integers(0, 9), max_size=30), st.integers(0, 4), st.integers(0, 4), st.integers(0, 30))
def test_a_sliding_window_is_its_definition_however_it_is_cut(values, before, after, cut):
    sliding, rows = SlidingWindow(np.maximum, before, after), np.array(values, int)
    got = [*sliding.process(rows[:cut]), *sliding.process(rows[cut:], last=True)]
    assert got == [max(values[max(0, at - before) : at + after + 1]) for at in range(len(values))]


@given(st.lists(st.integers(0, 5), max_size=8), st.integers(1, 7))
def test_a_fifo_keeps_its_order(lengths, count):
    fifo, got = Fifo(), []
    for start, end in pairwise(np.cumsum([0, *lengths])):
        fifo.push(np.arange(start, end))
    while len(fifo):
        got += fifo.pop(count).tolist()
    assert got == list(range(sum(lengths)))


@settings(max_examples=8)
@given(
    st.lists(st.integers(0, 200_000), max_size=6),
    st.sampled_from([(8_000, "standard"), (16_000, "low-latency"), (22_050, "standard")]),
    st.booleans(),
)
def test_the_result_does_not_depend_on_the_cuts(words, cuts, setting, mute):
    (rate, model), guard = setting, Guard(*setting, mute=mute)
    audio = np.tile(words("Front_Left", rate), 2)[: 14 * rate + 77]
    audio = np.stack([audio + hiss(15, rate)[: len(audio)], audio[::-1] / 4], axis=1)
    pieces = [guard.process(piece) for piece in np.split(audio, sorted(cuts))]
    whole = stored(audio, rate, model=model, mute=mute)
    assert whole.shape == audio.shape
    np.testing.assert_allclose(np.concatenate([*pieces, guard.flush()]), whole, atol=1e-6)


@pytest.mark.parametrize("length", [0, 1, 511, 2048, 2049, 30_000])
def test_a_stream_of_any_length_comes_back_whole(clip, length):
    assert stored(clip()[64_000:][:length]).shape == (length,)


def test_samples_far_from_a_voice_are_copied_and_the_rest_is_counted(words):
    voice = words("Rear_Right")
    audio, guard = voice + hiss(len(voice) / RATE), Guard()
    changed = np.flatnonzero(stored(audio, guard=guard) != audio) / RATE
    assert 1.5 < changed[0] < 3 and 4.4 < changed[-1] < 7
    assert guard.changed_seconds == pytest.approx(changed[-1] - changed[0], abs=0.01)
    assert guard.voice[0][0] == pytest.approx(3, abs=0.3)
    np.testing.assert_allclose(stored(audio) + stored(audio, keep="voice"), audio, atol=1e-6)


def test_a_bat_call_in_the_first_moments_is_kept():
    time = np.arange(256_000) / 256_000
    audio = hiss(1, 256_000) + (0.3 * np.sin(2 * np.pi * 45_000 * time) * (time < 0.01)).astype(np.float32)
    np.testing.assert_array_equal(stored(audio, 256_000), audio)


@pytest.mark.parametrize("name", ["Front_Left", "Front_Center", "Side_Left", "Side_Right"])
def test_an_opening_fricative_and_the_top_band_go(words, name):
    audio = words(name, 48_000)
    audio += hiss(len(audio) / 48_000, 48_000, 1e-6)
    result, opening = stored(audio, 48_000), slice(3 * 48_000, round(3.15 * 48_000))
    assert fall_db(audio, result + 1e-9, 48_000, (8100, 20_000)) > 25
    assert fall_db(audio[opening], result[opening] + hiss(0.15, 48_000, 1e-9), 48_000) > 25


@pytest.mark.parametrize("hz", [12_000, 30_000], ids=["insect", "bat"])
def test_what_is_plainly_no_voice_stays_while_someone_speaks(words, hz):
    voice, talk = words("Front_Left", 96_000), slice(3 * 96_000, 4 * 96_000)
    time = np.arange(len(voice)) / 96_000
    calls = 0.03 * np.sin(2 * np.pi * hz * time) * np.sin(2 * np.pi * 3 * time) ** 2
    audio = (voice + calls).astype(np.float32) + hiss(len(voice) / 96_000, 96_000)
    result = stored(audio, 96_000)
    assert fall_db(audio[talk], result[talk], 96_000, (hz - 100, hz + 100)) < 1
    assert fall_db(audio[talk], result[talk], 96_000) > 20


@pytest.mark.parametrize(
    "spoil",
    [
        lambda audio: audio * 40,
        lambda audio: audio / 100 - 0.05,
        lambda audio: np.stack([audio, hiss(len(audio) / RATE, level=0.3)], axis=1),
    ],
    ids=["overloaded", "offset", "noisy other channel"],
)
def test_an_odd_input_hides_no_voice(words, spoil):
    voice = words("Front_Right")
    audio = spoil(voice + hiss(len(voice) / RATE))
    assert fall_db(*(sound.reshape(len(sound), -1)[:, 0] for sound in (audio, stored(audio)))) > 25


def test_the_ceiling_catches_a_voice_that_the_suppressor_misses(words, deaf_suppressor):
    voice, guard = words("Front_Right"), Guard()
    audio = voice + hiss(len(voice) / RATE)
    assert fall_db(audio, stored(audio, guard=guard)) > 25


@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_steady_sound_gets_no_second_opinion(suspicious_detector, monkeypatch, rate):
    frames, masks = [], Masker.masks
    monkeypatch.setattr(Masker, "masks", lambda self, heard: frames.append(heard.shape[-2]) or masks(self, heard))
    audio = hiss(60, rate)
    np.testing.assert_array_equal(stored(audio, rate), audio)
    assert sum(frames) * 0.016 < 8  # its opening and its end


def test_a_suspected_voice_is_found_late_in_a_stream_and_on_one_channel(words, suspicious_detector):
    voice = np.pad(words("Front_Right"), (20 * RATE, 0))
    quiet = hiss(len(voice) / RATE)
    audio = np.stack([30 * quiet, voice + quiet], axis=1)
    assert fall_db(audio[:, 1], stored(audio)[:, 1]) > 20


@pytest.mark.parametrize("mute", [False, True])
def test_the_suppressor_settles_what_the_detector_only_suspects(words, suspicious_detector, mute):
    voice = words("Front_Right")
    quiet = hiss(len(voice) / RATE)
    assert fall_db(voice + quiet, stored(voice + quiet, mute=mute)) > 25
    np.testing.assert_array_equal(stored(quiet, mute=mute), quiet)


def test_a_voice_that_remains_is_silenced_and_reported(words, deaf_suppressor, monkeypatch):
    monkeypatch.setattr(Ceiling, "gains", lambda self, power, masks, *_: masks)
    voice, guard = words("Front_Right"), Guard()
    result = stored(voice + hiss(len(voice) / RATE), guard=guard)
    assert VoiceDetector().process(result).max() < 0.5
    assert guard.turned_down[0][0] < 3 and guard.turned_down[-1][1] > 4.3
    assert guard.turned_down_seconds == pytest.approx(sum(end - start for start, end in guard.turned_down))


def test_muting_leaves_nothing_near_a_voice_and_does_not_click(words):
    voice = words("Side_Left")
    result = stored(voice + np.float32(0.01), mute=True)
    assert not result[round(2.7 * RATE) : round(4.8 * RATE)].any()
    assert np.abs(np.diff(result)).max() < 1e-4 and result[0] == result[-1] == np.float32(0.01)
