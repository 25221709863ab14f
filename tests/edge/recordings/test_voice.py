"""The voice detector on whole recordings, from paths, file objects and arrays."""

import io
from dataclasses import replace

import numpy as np
import pytest
from sounds import RATE, write

import roomtone
from roomtone.audio_files import read_audio
from roomtone.recordings import stretches

SPOKEN = [(2.5, 5.1), (8.0, 11.2), (17.0, 19.8), (23.0, 24.7)]  # as tools/make_demo_clip.py prints them


@pytest.fixture(scope="module")
def path(tmp_path_factory, clip):
    return write(tmp_path_factory.mktemp("voice") / "a.wav", clip()[: 13 * RATE])


@pytest.fixture(scope="module")
def audio(path):
    return read_audio(path)[0]


def findings(analysis):
    return analysis.duration, analysis.voice, analysis.scenes


def test_a_path_a_file_object_and_an_array_give_the_same_analysis(path, audio):
    expected, pcm = roomtone.analyze(path), np.rint(audio * 32768).astype(np.int16)
    with path.open("rb") as file:
        assert roomtone.analyze(file) == expected
    for source in (io.BytesIO(path.read_bytes()), audio, audio.tolist(), pcm):
        assert findings(roomtone.analyze(source, RATE)) == findings(expected)
    assert roomtone.find_voice(path) == roomtone.find_voice(pcm, RATE) == list(expected.voice) != []
    assert findings(roomtone.analyze(path, scenes=False)) == (13, expected.voice, ())


def test_a_recording_has_the_segments_that_a_stream_has(audio):
    listener = roomtone.Listener(RATE)
    events = listener.process(audio) + listener.flush()
    whole, streamed = roomtone.analyze(audio, RATE), roomtone.Analysis.from_events("<array>", 13, events)
    assert replace(whole, scenes=()) == replace(streamed, scenes=())
    # A recording's confidence comes from the whole scene, and a stream's from its beginning.
    assert [(s.start, s.end, s.label) for s in whole.scenes] == [(s.start, s.end, s.label) for s in streamed.scenes]


@pytest.mark.parametrize(
    ("source", "rate", "cause"),
    [
        (["a.wav", "b.wav"], None, "one recording at a time"),
        (np.zeros(100), None, "sample_rate="),
        (np.zeros(100), 16, "sample rate"),
        (np.zeros((1, 16_000)), RATE, "last axis"),
        (np.zeros(100, np.int32), RATE, "int16"),
        (np.append(np.zeros(40_000), np.nan), RATE, "NaN"),
        (np.array(0.5), RATE, "shaped"),
        (b"RIFF", None, "BytesIO"),
        (io.BytesIO(b"not audio"), None, "not an audio file"),
        (io.StringIO("text"), None, "'rb'"),
        (None, None, "samples must be"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("function", ["analyze", "find_voice", "voice_probabilities"])
def test_what_is_not_a_recording_is_refused_with_its_cause(function, source, rate, cause):
    with pytest.raises(roomtone.RoomtoneError, match=cause):
        getattr(roomtone, function)(source, rate)


@pytest.mark.parametrize("count", [0, 1, 511, 512, 5000])
def test_the_shortest_arrays_give_a_probability_for_each_hop_and_no_voice(count):
    assert roomtone.voice_probabilities(np.zeros(count), RATE).shape == (count // 512,)
    assert roomtone.find_voice(np.zeros(count), RATE) == list(roomtone.analyze(np.zeros(count), RATE).voice) == []


@pytest.mark.parametrize("model", ["neural", "svm"])
def test_probabilities_line_up_with_the_detectors_and_with_the_speech(audio, model):
    detector = roomtone.VoiceDetector(RATE, model)
    probabilities = roomtone.voice_probabilities(audio, RATE, model)
    assert (probabilities.shape, probabilities.dtype) == (detector.process(audio).shape, np.float32)
    times = (np.arange(len(probabilities)) + 0.5) * detector.hop_seconds
    spoken = np.any([(start < times) & (times < end) for start, end in SPOKEN], axis=0)
    assert probabilities[spoken].mean() > probabilities[~spoken].mean() + 0.3


def test_segments_cut_their_own_samples_at_any_rate(audio):
    voice = roomtone.find_voice(audio, RATE)[0]
    assert 0.5 < voice.confidence <= 1
    np.testing.assert_array_equal(voice.cut(audio, RATE), audio[round(voice.start * RATE) : round(voice.end * RATE)])
    assert len(voice.cut(np.repeat(audio, 3), 3 * RATE)) == 3 * len(voice.cut(audio, RATE))
    with pytest.raises(roomtone.AudioError, match="end before"):
        voice.cut(audio[None], RATE)


def test_max_speech_leaves_no_stub(audio):
    whole = roomtone.find_voice(audio, RATE)
    pieces = roomtone.find_voice(audio, RATE, roomtone.SegmentRules(max_speech=2))
    assert len(pieces) > len(whole)
    assert all(0.499 < piece.end - piece.start < 2.001 for piece in set(pieces) - set(whole))


@pytest.mark.parametrize("suffix", [".wav", ".opus"])
def test_a_long_file_gives_the_same_on_any_number_of_cores_and_no_seams(tmp_path, clip, monkeypatch, suffix):
    source = write(tmp_path / f"a{suffix}", clip())
    uncut = roomtone.analyze(source)
    monkeypatch.setattr(stretches, "STRETCH_SECONDS", 9.0)  # the cuts fall inside the second and third sentences
    cut = roomtone.analyze(source)
    assert roomtone.analyze(source, jobs=2) == roomtone.analyze(source, plot=tmp_path / "a.png", jobs=2) == cut
    assert [scene.label for scene in cut.scenes] == [scene.label for scene in uncut.scenes]
    edges = [[(voice.start, voice.end) for voice in analysis.voice] for analysis in (cut, uncut)]
    np.testing.assert_allclose(*edges, atol=0.07)
