"""Fits a recipe to the user's corpus and to the model that it starts from."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from roomtone import ConfigError, load_model
from roomtone.model import run_folder
from roomtone.model.card import Card

from ..corpus.clips import BACKGROUNDS, Clip
from ..corpus.reading import data_sources
from .recipe import Recipe, build_recipe
from .runs import trained_model

_STEPS, _BATCH, _RATE_SHARE = 300, 32, 0.25


def for_fine_tuning(recipe: Recipe, overrides: Sequence[str] = ()) -> Recipe:
    """A short and gentle schedule, which a laptop can run and which does not undo what the model knows."""
    rate = recipe.schedule.learning_rate * _RATE_SHARE
    schedule = replace(recipe.schedule, steps=_STEPS, batch=_BATCH, learning_rate=rate, repeats=1)
    values = asdict(replace(recipe, name=f"{recipe.name.removesuffix('-tuned')}-tuned", schedule=schedule))
    return build_recipe(values, overrides, recipe.name)


def for_corpus(recipe: Recipe, clips: Sequence[Clip]) -> Recipe:
    """Says what the corpus lacks before any time is spent. Scenes can be learned with no speech to mix in."""
    training = [clip for clip in clips if clip.split == "train"]
    kinds = {clip.kind for clip in training}
    if recipe.objective == "scene":
        if len({clip.scene for clip in training} - {""}) < 2:
            raise ConfigError(
                "a scene model needs two scenes or more: give --scenes a folder with a sub-folder for each"
            )
        return recipe if "speech" in kinds else replace(recipe, mixing=replace(recipe.mixing, voice_share=0.0))
    if recipe.objective == "voice" and "speech" not in kinds and any(clip.kind == "recording" for clip in clips):
        _check_recordings([clip for clip in training if clip.kind == "recording"])
        return recipe
    if "speech" not in kinds:
        raise ConfigError(f"{recipe.name} needs clean speech: add --speech FOLDER, such as an unpacked LibriSpeech")
    if kinds.isdisjoint(BACKGROUNDS):
        raise ConfigError(f"{recipe.name} needs sounds without voices to mix with the speech: add --noise FOLDER")
    return recipe


def _check_recordings(training: Sequence[Clip]) -> None:
    if not training:
        raise ConfigError("no recording is in the train split: empty the split column, and they will be divided")
    if not any(clip.speech for clip in training):
        raise ConfigError("no recording in the train split has speech labelled: give its spans, such as 0.2-1.4 1.9-3")


def used_in_training(recipe: Recipe, clips: Sequence[Clip]) -> list[Clip]:
    """Never the test split. Only a detector's network can learn from recordings, whose voice cannot be taken out."""
    return [c for c in clips if c.split != "test" and (c.kind != "recording" or recipe.objective == "voice")]


def credit(folder: Path, source: str, relation: str) -> None:
    """A model owes to the data of the one that it started from or was taught by, and to their licences."""
    draft, earlier = folder / run_folder.CARD, trained_model(source)[1].with_name(run_folder.CARD)
    base = Card.from_json(earlier.read_bytes()) if earlier.is_file() else load_model(source).card
    card = Card.from_json(draft.read_bytes())
    notes = f"{card.notes} {relation} {base.name}.".strip()
    card = replace(card, data=data_sources(card.data + base.data), notes=notes)
    draft.write_text(card.to_json(), encoding="utf-8")
