"""The stages that need Keras: training each network, and running it on the test mixtures."""

import math
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import keras
import numpy as np

from roomtone import ConfigError
from roomtone._util.streams import say
from roomtone.dsp.spectrum import Stft, power
from roomtone.model.run_folder import WEIGHTS
from roomtone.samples import Floats

from ...mixtures.pool import Pool
from ...networks.network import Network
from ...recipe.adapting import used_in_training
from ...recipe.runs import CHECKPOINT, open_run
from ...training.fit import Trainer, describe
from ...training.objectives import OBJECTIVES
from .denoising import Denoiser, StandIn
from .experiment import Arrays, Experiment
from .held_out import HeldOutPair


def train(experiment: Experiment, network: str, matched: tuple[int, ...], minutes: float | None = None) -> None:
    """Each of the network's runs that is not finished, for at most `minutes` each. Reads no test audio."""
    objective = None
    for name, recipe in experiment.settings.runs(network, matched).items():
        folder = experiment.run(name)
        if (folder / WEIGHTS).exists():
            continue
        say(f"{name}: training")
        clips = used_in_training(recipe, experiment.clips)
        open_run(folder, recipe, clips)
        if objective is None:
            keras.utils.set_random_seed(recipe.schedule.seed)
            pool = Pool(clips, recipe.front_end.framing.rate, math.inf)
            objective = OBJECTIVES[recipe.objective](recipe, pool)
        objective.restart(recipe)
        say(f"{name}: {describe(Trainer(objective, folder).run(minutes))}")


def denoise(experiment: Experiment) -> None:
    """Runs the suppressor on every mixture, and keeps the data of Figures 3 and 4."""
    rate, stand_in = experiment.settings.sample_rate, experiment.settings.suppressor

    @cache
    def denoiser() -> Denoiser | StandIn:
        if stand_in:
            return StandIn(stand_in, rate)
        return Denoiser(experiment.recipes["suppressor"], _weights(experiment, "suppressor"), rate)

    scale_db = experiment.recipes["baseline"].front_end.scale_db

    def deviations() -> Arrays:
        say(f"suppressor: denoising {len(experiment.pairs)} clips at each SNR")
        after, errors = _features(experiment, "denoised", lambda audio: denoiser().ambience(audio)), []
        for both in zip(_features(experiment, "noisy"), after, strict=True):
            features = np.array(both, np.float32) * scale_db
            errors.append(np.mean((features - features[:1, :, :1]) ** 2, axis=(-2, -1)))
        noisy, denoised = np.concatenate(errors, axis=1)
        return {"noisy": noisy, "denoised": denoised} | (
            {} if stand_in else {"steps": _steps(experiment, "suppressor")}
        )

    def example() -> Arrays:
        # The clip that the suppressor leaves with the median error, so that it is neither its best nor its worst.
        order = np.argsort(errors["denoised"].mean(axis=1))
        scene, voice = experiment.pairs[order[len(order) // 2]].sounds(rate)
        return {"scene": scene, "voice": voice, "denoised": denoiser().ambience(scene + voice)}

    errors = experiment.once("results/deviation", deviations)
    experiment.once("results/example", example)


def score(experiment: Experiment, network: str) -> None:
    """Stores each finished run's guesses, `(pairs, conditions)`, and the clean run's after `denoise` too."""
    recipe = experiment.recipes[network]
    classifier = Network(recipe, outputs=len(experiment.labels), patches=True)

    def guesses(run: str, heard: str) -> Arrays:
        say(f"{run}: scoring {heard} clips")
        classifier.load(_weights(experiment, run))
        logits = [
            classifier.model.predict_on_batch(conditions[..., None].astype(np.float32))["output"].astype(np.float32)
            for part in _features(experiment, heard)
            for conditions in part
        ]
        return {"guesses": np.take(experiment.labels, np.argmax(logits, axis=-1)), "steps": _steps(experiment, run)}

    for run in experiment.settings.runs(network):
        if (experiment.run(run) / WEIGHTS).exists():
            experiment.once(f"results/{run}", partial(guesses, run, "noisy"))
    if experiment.result("deviation"):
        experiment.once(f"results/{network}-denoised", partial(guesses, f"{network}-clean", "denoised"))


def _features(
    experiment: Experiment, heard: str, process: Callable[[Floats], Floats] | None = None
) -> Iterator[np.ndarray]:
    """Parts shaped `(pairs, conditions, frames, bands)`. Only `denoise` makes the denoised ones."""
    recipe = experiment.recipes["baseline"]
    front_end = recipe.front_end

    def bands(audio: Floats) -> Floats:
        if heard != "noisy":
            if process is None:
                raise ConfigError(f"{experiment.folder} has lost its features: delete results/deviation.npz")
            audio = process(audio)
        frames = power(Stft(front_end.framing).process(audio), front_end.bins)
        return front_end.features(np.resize(frames, (recipe.frames * front_end.average, front_end.bins)))

    def of_pair(pair: HeldOutPair) -> np.ndarray:
        return np.array([bands(audio) for audio in pair.mixtures(front_end.framing.rate)], np.float16)

    return experiment.for_each_pair(f"features/{heard}", of_pair)


def _weights(experiment: Experiment, run: str) -> Path:
    if not (experiment.run(run) / WEIGHTS).exists():
        raise ConfigError(f"{experiment.run(run)} is not trained yet: run the stage train first")
    return experiment.run(run) / WEIGHTS


def _steps(experiment: Experiment, run: str) -> np.ndarray:
    with np.load(experiment.run(run) / CHECKPOINT) as checkpoint:
        return checkpoint["step"]
