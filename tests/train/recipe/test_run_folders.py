from dataclasses import replace
from pathlib import Path

import pytest

from roomtone import ConfigError
from roomtone.model.card import DataSource
from roomtone.model.run_folder import LINEAR, WEIGHTS
from roomtone_train.corpus.clips import Clip
from roomtone_train.recipe.recipe import load_recipe
from roomtone_train.recipe.runs import CHECKPOINT, ORIGIN, open_run, trained_model

RECIPE, START = trained_model("neural")
CLIPS = [Clip(Path("data", name), "noise", "train", name, source=DataSource("mine", "CC BY-NC")) for name in "ab"]


@pytest.fixture
def run(tmp_path):
    open_run(tmp_path, RECIPE, CLIPS, START)
    (tmp_path / CHECKPOINT).touch()
    return tmp_path


def test_a_run_resumes_on_the_same_corpus_in_another_place_or_order(run):
    before = (run / ORIGIN).read_bytes()
    open_run(run, RECIPE, [replace(clip, path="elsewhere" / clip.path) for clip in CLIPS[::-1]], START)
    assert (run / ORIGIN).read_bytes() == before


@pytest.mark.parametrize(
    ("clips", "start", "cause"),
    [
        ([replace(clip, source=DataSource("mine", "CC0")) for clip in CLIPS], START, "another corpus"),
        (CLIPS[:1], START, "another corpus"),
        ([replace(CLIPS[0], split="valid"), CLIPS[1]], START, "another corpus"),
        (CLIPS, None, "another --from"),
        (CLIPS, trained_model("standard")[1], "another --from"),
    ],
)
def test_a_run_remembers_its_corpus_and_its_start(run, clips, start, cause):
    for _ in range(2):
        with pytest.raises(ConfigError, match=cause):
            open_run(run, RECIPE, clips, start)


@pytest.mark.parametrize("role", ["suppressor", "teacher"])
def test_a_scene_run_remembers_the_models_that_it_learns_with(tmp_path, role):
    open_run(tmp_path / "behind", load_recipe("standard"), CLIPS)
    (tmp_path / "behind" / WEIGHTS).write_bytes(b"first")
    other = str(tmp_path / "behind")
    recipe = replace(
        load_recipe("scenes"), **({"loss": {"teacher": other}} if role == "teacher" else {"behind": other})
    )
    open_run(tmp_path, recipe, CLIPS)
    (tmp_path / CHECKPOINT).touch()
    (tmp_path / "behind" / WEIGHTS).write_bytes(b"second")
    with pytest.raises(ConfigError, match=f"another {role}"):
        open_run(tmp_path, recipe, CLIPS)


@pytest.mark.parametrize("weights", [WEIGHTS, LINEAR])
def test_a_trained_model_without_a_checkpoint_is_not_replaced(tmp_path, weights):
    (tmp_path / weights).touch()
    with pytest.raises(ConfigError, match="would be replaced"):
        open_run(tmp_path, RECIPE, CLIPS)


def test_a_run_that_saved_nothing_may_start_again_differently(run):
    (run / CHECKPOINT).unlink()
    open_run(run, RECIPE, CLIPS[:1])
    (run / CHECKPOINT).touch()
    with pytest.raises(ConfigError, match="another corpus"):
        open_run(run, RECIPE, CLIPS)
