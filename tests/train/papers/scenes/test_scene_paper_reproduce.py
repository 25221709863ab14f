"""One tiny reproduction on the paper's folder layouts, from the command to int8 models in the runtime."""

import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import roomtone
from roomtone_train.corpus.reading import decode, measured
from roomtone_train.corpus.splits import with_splits
from roomtone_train.papers.scenes.datasets import read_edinburgh, read_tau
from roomtone_train.papers.scenes.settings import Settings

pytest.importorskip("tensorflow")
from roomtone_convert.from_run import convert_run
from roomtone_train.papers.scenes.denoising import Denoiser
from roomtone_train.recipe.runs import trained_model

TINY = [
    *("--width", "0.016", "--matched", "0", "--set", "schedule.batch=2", "--set", "schedule.steps=3"),
    *("--set", "baseline.frames=50", "--set", "atrous.frames=50"),
    *("--set", "baseline.network.width=0.25", "--set", "baseline.schedule.steps=150"),
    *("--set", "atrous.schedule.steps=150", "--set", "atrous.schedule.learning_rate=0.01"),
    *("--set", "suppressor.network.skip=true", "--set", "suppressor.schedule.steps=30"),
]


def reproduce(published, out, *options):
    data = ["--tau", published[0], "--edinburgh", published[1], "--out", out]
    command = [sys.executable, "-m", "roomtone", "reproduce", "scenes-under-speech", *data, *TINY, *options]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture(scope="module")
def finished(published, tmp_path_factory):
    """Trained and scored apart. The roomtone column is a shipped model whose first labels are renamed."""
    out = tmp_path_factory.mktemp("reproduction")
    shipped = roomtone.load_model("scenes")
    card = replace(shipped.card, labels=("bus", "park", *shipped.card.labels[2:]))
    replace(shipped, card=card).save(out / "ours.roomtone")
    for options in (("--stage", "train", "--network", "baseline"), ("--scene-model", out / "ours.roomtone")):
        run = reproduce(published, out, *options)
        assert run.returncode == 0, run.stderr
    return out, run


@pytest.fixture(scope="module")
def suppressor(finished):
    return convert_run(finished[0] / "runs/suppressor", int8=False)


def noise(samples):
    return np.random.default_rng(0).normal(0, 0.02, samples).astype(np.float32)


def test_it_prints_table_2_and_draws_both_figures(finished):
    out, run = finished
    assert run.stdout == (out / "table.md").read_text(encoding="utf-8")
    lines = run.stdout.partition("### Table 2")[2].splitlines()
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line.startswith("|")]
    assert rows[0] == ["SNR", "Noisy", "Multi-SNR", "Matched SNR", "Denoised", "roomtone"]
    baseline = {row[0]: row[1:] for row in rows[2:10]}
    assert baseline["Clean"][0] == "100.0 (100 to 100); paper 62.2"
    assert all(cell[0].isdigit() for cell in baseline["0 dB"])
    assert baseline["5 dB"][2] == "-; paper 60.2"
    assert "48000 Hz" in run.stdout and "DCASE 2019 baseline: " in run.stdout
    assert all((out / f"figure{number}.png").read_bytes().startswith(b"\x89PNG") for number in (3, 4))


def test_a_converted_suppressor_can_stand_in_for_the_papers(published, tmp_path):
    stages = (f"--stage={stage}" for stage in ("train", "score", "report"))
    run = reproduce(published, tmp_path, "--suppressor=standard", "--network=suppressor", "--network=baseline", *stages)
    assert run.returncode == 0, run.stderr
    assert "not the paper's network" in run.stdout and "DCASE 2019 baseline: " in run.stdout
    assert not (tmp_path / "runs/suppressor").exists()
    other = reproduce(published, tmp_path, "--suppressor=low-latency", "--stage=report")
    assert "other settings" in other.stderr


def test_it_resumes_without_repeating_work(finished, published):
    out, run = finished
    assert "baseline-clean: training" not in run.stderr
    assert "atrous-clean: training" in run.stderr
    assert reproduce(published, out, "--stage", "report").stdout == run.stdout


def test_a_run_is_the_same_whichever_trained_before_it(finished, published, tmp_path):
    for name in ("baseline-clean", "baseline-multi"):
        shutil.copytree(finished[0] / "runs" / name, tmp_path / "runs" / name)
    assert reproduce(published, tmp_path, "--stage", "train", "--network", "baseline").returncode == 0
    first, third = (np.load(out / "runs/baseline-matched+0/checkpoint.npz") for out in (tmp_path, finished[0]))
    for name in set(first) - {"seconds"}:
        np.testing.assert_allclose(first[name], third[name], atol=1e-4)


def test_other_settings_or_an_unfit_model_get_one_line(finished, published):
    for options, cause in ((("--rate", "16000"), "other settings"), (("--scene-model", "scenes"), "bus, park")):
        run = reproduce(published, finished[0], *options)
        assert (run.returncode, run.stderr.count("\n")) == (1, 1)
        assert cause in run.stderr


@pytest.mark.parametrize("network", ["baseline", "atrous"])
def test_each_classifier_runs_in_int8_at_48_khz(finished, published, network):
    model = convert_run(finished[0] / f"runs/{network}-clean")
    assert model.card.front_end == Settings(48000).recipe(network).front_end
    assert (model.card.front_end.framing.window, model.card.front_end.high_hz) == (1920, 24000)
    classifier, held_out = roomtone.SceneClassifier(48000, model), read_tau(published[0])[-2:]
    assert classifier.labels == tuple(clip.scene for clip in held_out) == ("bus", "park")
    for clip in held_out:
        assert classifier.classify(decode(clip, 48000))[clip.scene] > 0.5


def test_the_suppressor_gives_audio_in_int8(finished, suppressor):
    audio, outputs = noise(8000), []
    for model in (convert_run(finished[0] / "runs/suppressor"), suppressor):
        stream = roomtone.VoiceSuppressor(16000, model)
        outputs.append(np.concatenate([*map(stream.process, np.array_split(audio, 7)), stream.flush()]))
    assert stream.latency_seconds == pytest.approx(0.195)
    assert np.corrcoef(outputs[0], audio)[0, 1] > 0.8  # its skip makes it nearly transparent, if it is in time
    assert np.linalg.norm(outputs[0] - outputs[1]) < 0.1 * np.linalg.norm(audio)


@pytest.mark.parametrize("rate", [16000, 48000])
def test_the_table_hears_what_the_runtime_gives(finished, suppressor, rate):
    audio, stream = noise(rate // 2), roomtone.VoiceSuppressor(rate, suppressor)
    streamed = np.concatenate([stream.process(audio), stream.flush()])
    assert np.abs(streamed - audio).max() > 1e-3
    denoiser = Denoiser(*trained_model(str(finished[0] / "runs/suppressor")), rate)
    np.testing.assert_allclose(denoiser.ambience(audio), streamed, atol=1e-5)


def test_both_data_sets_get_a_valid_split_from_their_training_part(published):
    given = read_tau(published[0]) + measured(read_edinburgh(published[1]))
    moves = {(a.kind, a.split, b.split) for a, b in zip(given, with_splits(given), strict=True) if a.split != b.split}
    assert moves == {("place", "train", "valid"), ("speech", "train", "valid")}
