"""Each objective drives its network, made small, to the right answers on one batch. Run alone, this file takes a few
steps on the backend that Keras is set to."""

import json
import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import keras
import numpy as np
import pytest
from safetensors.numpy import save_file
from sounds import RATE, bursts, place

from roomtone import ConfigError
from roomtone.model.run_folder import WEIGHTS
from roomtone_train.corpus import reading
from roomtone_train.corpus.clips import Clip
from roomtone_train.mixtures.pool import Pool
from roomtone_train.networks.network import Network
from roomtone_train.networks.resnet import load_pretrained
from roomtone_train.recipe.recipe import Schedule, load_recipe
from roomtone_train.recipe.runs import open_run
from roomtone_train.training.batches import Preparer
from roomtone_train.training.objectives import OBJECTIVES
from roomtone_train.training.objectives.base import PREPARED
from roomtone_train.training.optimizers import Muon, make_optimizer

PLAIN = (
    "mixing={ voice_share=1, voice_db=[5, 5], level_db=[-30, -30], longest_pause=[0.2, 0.2], room_share=0, "
    "second_background_share=0, clipping_share=0, offset_share=0, murmur_share=0 }"
)
SUPPRESSOR = (PLAIN, "mixing.seconds=0.384", "network={ channels=8, band_units=4, units=[16] }")


def toy_pool():
    clips = [Clip(Path(), "speech", "train", "voice", speech=((0.1, 0.4),), seconds=0.5)]
    clips += [Clip(Path(), "place", "train", name, scene=name, seconds=2) for name in ("rumble", "hiss")]
    with patch.object(reading, "decode", lambda c, _: place(c.scene, 2) if c.scene else bursts(c.speech, 0.5)):
        return Pool(clips, RATE)


def fitted(recipe, steps, batch=4):
    """The objective's results on one batch, before and after it has learned from that batch alone."""
    keras.utils.set_random_seed(0)
    objective = OBJECTIVES[recipe.objective](recipe, toy_pool())
    plan = objective.planner("train").plan(np.random.default_rng(0), batch)
    plan |= Preparer(objective).predict_on_batch(plan)
    plan[PREPARED] = np.ones(batch, np.float32)
    objective.compile(optimizer=make_optimizer(recipe.schedule), jit_compile=keras.backend.backend() == "jax")
    before = plan | objective.predict_on_batch(plan)
    for _ in range(steps):
        objective.train_on_batch(plan)
    return objective, before, plan | objective.predict_on_batch(plan)


def test_the_detector_learns_where_the_speech_is():
    _, before, after = fitted(load_recipe("neural", (PLAIN, "mixing.seconds=1.024", "network.dilations=[1]")), 60)
    speech = after["speech"].reshape(*after["logits"].shape, -1).mean(axis=-1)
    clear = speech % 1 == 0
    right = [np.mean(((results["logits"] >= 0) == speech)[clear]) for results in (before, after)]
    assert 0.2 < speech.mean() < 0.8
    assert right[0] < 0.9 and right[1] > 0.98


def test_a_teacher_sets_the_target_for_faint_voices():
    changes = (PLAIN, "mixing.seconds=1.024", "mixing.voice_db=[-5, -5]", "network.dilations=[1]")
    recipe = load_recipe("neural", (*changes, 'loss.teacher="neural"', "loss.teacher_share=1"))
    _, before, after = fitted(recipe, 80)
    errors = [np.abs(1 / (1 + np.exp(-each["logits"])) - each["taught"]).mean() for each in (before, after)]
    truth = after["speech"].reshape(*after["logits"].shape, -1).mean(axis=-1)
    assert errors[1] < min(errors[0], np.abs(truth - after["taught"]).mean()) / 3


def test_the_suppressor_learns_to_leave_the_ambience():
    _, before, after = fitted(load_recipe("standard", SUPPRESSOR), 100)
    assert after["sdr"].mean() > max(before["sdr"].mean() + 5, 6)  # silence scores 0 dB, and the mixture less


def test_the_classifier_learns_the_scenes():
    changes = (PLAIN, "mixing.seconds=0.992", "mixing.voice_share=0", 'behind=""', "loss.composed=0")
    changes += ("network.channels=[8, 8, 12, 12]",)
    objective, _, after = fitted(load_recipe("scenes", changes), 100, batch=8)
    assert len(set(after["logits"].argmax(axis=1))) == 2
    assert objective.scores(after)["accuracy"] == 1


def test_a_classifier_imitates_a_teacher_that_began_from_stored_weights(tmp_path):
    changes = (PLAIN, "mixing.seconds=0.256", "frames=16", "mixing.voice_share=0", 'behind=""', "loss.composed=0")
    stored = {}
    for layer in Network(load_recipe("scenes-teacher", changes), 2, patches=True).model.layers:
        if isinstance(layer, keras.layers.Conv2D):
            stored[f"{layer.name}.weight"] = layer.get_weights()[0].transpose(3, 2, 0, 1).copy()
        elif len(layer.weights) == 4:
            names = [f"{layer.name}.{part}" for part in ("weight", "bias", "running_mean", "running_var")]
            stored |= dict(zip(names, layer.get_weights(), strict=True))
    save_file(stored, tmp_path / "images.safetensors")
    recipe = load_recipe("scenes-teacher", (*changes, f"loss.pretrained='{tmp_path / 'images.safetensors'}'"))
    teacher = OBJECTIVES["scene"](recipe, toy_pool())
    kernel = teacher.trained.get_layer("layer2.0.conv1").get_weights()[0]
    assert kernel[0, 1, 2, 3] == stored["layer2.0.conv1.weight"][3, 2, 0, 1]
    assert any("ImageNet" in source.dataset for source in teacher.card().data)
    with pytest.raises(ConfigError, match="does not hold"):
        load_pretrained(teacher.trained, Path(__file__))
    open_run(tmp_path, recipe, [])
    teacher.network.streaming().save(tmp_path / WEIGHTS)

    changes += (f"loss.teacher='{tmp_path}'", "loss.imitation=100", "loss.mixup_share=0")
    student, _, after = fitted(load_recipe("scenes", changes), 100, batch=8)
    patches = after["features"] - after["features"].mean(axis=(1, 2), keepdims=True)
    imitated = np.array(student.imitation_head(student.trained(patches[..., None])["pooled"]))
    assert np.mean((imitated - after["taught"]) ** 2) < np.mean(after["taught"].astype("f") ** 2) / 4


def test_training_runs_under_jax():
    environment = os.environ | {"KERAS_BACKEND": "jax", "JAX_PLATFORMS": "cpu", "PYTHONPATH": os.pathsep.join(sys.path)}
    environment["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"  # compiling costs far more than these steps
    done = subprocess.run([sys.executable, __file__], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    backend, before, after = json.loads(done.stdout)
    assert backend == "jax" and after < before - 0.5


def quintic(singular_values):
    for _ in range(5):
        singular_values = 3.4445 * singular_values - 4.775 * singular_values**3 + 2.0315 * singular_values**5
    return singular_values


@pytest.mark.parametrize("shape", [(2, 3, 4, 16), (12, 40)])
def test_muon_steps_along_the_orthogonalised_nesterov_momentum(shape):
    rng, weights, optimizer = np.random.default_rng(0), keras.Variable(np.zeros(shape, "f")), Muon(learning_rate=0.1)
    momentum = expected = 0
    for gradient in rng.normal(size=(3, *shape)).astype("f"):
        optimizer.apply([keras.ops.convert_to_tensor(gradient)], [weights])
        momentum = 0.95 * momentum + gradient
        left, sizes, right = np.linalg.svd((gradient + 0.95 * momentum).reshape(-1, shape[-1]), full_matrices=False)
        sizes = quintic(sizes / np.linalg.norm(sizes))
        assert sizes == pytest.approx(1, abs=0.33)
        expected -= 0.1 * 0.2 * max(len(left), shape[-1]) ** 0.5 * (left * sizes @ right).reshape(shape)
        np.testing.assert_allclose(weights.numpy(), expected, atol=1e-4)


def test_muon_leaves_biases_and_thin_matrices_to_adam():
    results = []
    for optimizer in (Muon(learning_rate=0.1), keras.optimizers.Adam(learning_rate=0.1)):
        rng, weights = np.random.default_rng(0), [keras.Variable(np.zeros(shape, "f")) for shape in ((40,), (40, 2))]
        for _ in range(3):
            optimizer.apply(
                [keras.ops.convert_to_tensor(rng.normal(size=w.shape), "float32") for w in weights], weights
            )
        results.append(np.concatenate([w.numpy().ravel() for w in weights]))
    assert isinstance(make_optimizer(Schedule()), Muon) and results[0].all()
    np.testing.assert_array_equal(*results)


if __name__ == "__main__":
    _, *results = fitted(load_recipe("standard", SUPPRESSOR), 10)
    print(json.dumps([keras.backend.backend(), *(float(each["loss"].mean()) for each in results)]))
