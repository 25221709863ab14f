"""Learning to name the place, from what a frozen suppressor leaves."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import ops

from roomtone import ConfigError
from roomtone.model.card import Card, SuppressorLink

from ...corpus.clips import BACKGROUNDS, Clip
from ...mixtures.composed import COMPOSED, composed_clips
from ...mixtures.patches import Variations
from ...mixtures.planning import Planner
from ...mixtures.pool import Pool
from ...networks import spectrum
from ...networks.network import Network
from ...networks.resnet import IMAGE_WEIGHTS, load_pretrained
from ...networks.state import POOLED
from ...recipe.recipe import Recipe
from ...recipe.runs import trained_model
from ..averaging import WeightAverage
from ..temperature import fitted_temperature
from .base import Batch, Objective, Results, Tensor
from .suppress import ambience_masks

# Validation leaves a scene as it was recorded, so that recipes with different augmentation can be compared.
_AS_RECORDED: dict[str, Any] = {"background_speed": (1.0, 1.0), "eq_db": 0.0} | {
    f"{name}_share": 0.0
    for name in ("reverse", "second_background", "event", "hiss", "rumble", "loud_voice", "band_limit")
}


@dataclass(frozen=True)
class SceneOptions:
    """A few hundred recordings are soon learned by heart, so a second head, dropped after training, names each
    sound's fine label or recording: its loss counts `identity`, and `unlabelled` of the examples have no scene.

    `hints` gives a scene to fine labels that suggest one. Such clips make up `hint_share` of that scene's examples, and
    up to `composed` clips made from its parts make up `composed_share`. `suppressed_share` of the examples, those with
    the loudest voices, go through the suppressor.

    Each time that an example is met, `mixup_share` get another added, all get an EQ of about `eq_db`, and so many
    `patches` are cut from each. The weights that are kept are a mean over the last `averaged_share` of the steps or
    so. `calibrate` fits the confidence to the valid split. `definitions` of the labels go into the card's notes.

    A third head imitates the embedding that a `teacher` gives the example, and its loss counts `imitation`. The teacher
    is a run of a `resnet`, which starts from the image weights in the file `pretrained`."""

    identity: float = 0.5
    unlabelled: float = 0.2
    smoothing: float = 0.1
    masked_bands: int = 10
    hints: dict[str, str] = field(default_factory=dict)
    hint_share: float = 0.25
    composed: int = 0
    composed_share: float = 0.0
    suppressed_share: float = 1.0
    mixup_share: float = 0.0
    eq_db: float = 0.0
    patches: int = 3
    averaged_share: float = 0.0
    calibrate: bool = False
    definitions: dict[str, str] = field(default_factory=dict)
    teacher: str | None = None
    imitation: float = 8.0
    pretrained: str | None = None

    def __post_init__(self) -> None:
        shares = (self.hint_share, self.composed_share, self.mixup_share, self.averaged_share)
        if min(shares) < 0 or max(shares) > 1 or self.hint_share + self.composed_share > 1:
            raise ValueError("shares must be from 0 to 1, and so must the sum of hint_share and composed_share")
        if self.patches < 1 or not 0 < self.suppressed_share <= 1:
            raise ValueError("patches must be positive, and suppressed_share over 0 and at most 1")


class SceneObjective(Objective[SceneOptions]):
    task, output_kind, options_type = "scene", "class_logits", SceneOptions

    def __init__(self, recipe: Recipe, pool: Pool) -> None:
        super().__init__(recipe, pool)
        self.use(Network(recipe, outputs=len(self.labels), patches=True))
        self.vary = Variations(recipe.front_end, recipe.schedule.seed)
        if self.options.averaged_share:
            self.average = WeightAverage(self.trained, self.options.averaged_share)
        self._scenes = np.array(
            [[self._scene(clip) == label for label in self.labels] for clip in pool.clips], "float32"
        )
        names = [_identity(clip) for clip in pool.clips]
        kinds, self._identities = np.unique(names, return_inverse=True)
        # Naming a composed clip would teach the network to tell it from a real one.
        self._identifiable = np.array([clip.label != COMPOSED for clip in pool.clips], "float32")
        if self.options.identity:
            self.identity_head = self._head(256, len(kinds))
        if recipe.behind:
            self._behind, weights = trained_model(recipe.behind)
            if self._behind.objective != "suppress" or self._behind.front_end.framing != recipe.front_end.framing:
                raise ConfigError(f"{recipe.behind} must be a suppressor with the same framing as {recipe.name}")
            self._suppressor = self.frozen(self._behind, weights, recipe.front_end.framing.bins)
        if self.options.teacher:
            self._take_teacher(self.options.teacher)
        if self.options.pretrained:
            load_pretrained(self.trained, Path(self.options.pretrained).expanduser())

    def _take_teacher(self, source: str) -> None:
        (taught, weights), recipe = trained_model(source), self.recipe
        if taught.architecture != "resnet" or taught.front_end.bands != recipe.front_end.bands:
            raise ConfigError(f"{source} must be a run of scenes-teacher with as many bands as {recipe.name}")
        seconds = recipe.front_end.framing.hop_seconds * recipe.front_end.average
        whole = replace(taught, frames=round(recipe.mixing.seconds / seconds))
        self._teacher = self.frozen(whole, weights, len(self.labels), patches=True)
        self.imitation_head = self._head(512, self._teacher.model.output[POOLED].shape[-1])

    def _head(self, hidden: int, outputs: int) -> keras.Model:
        """Reads the embedding, and is dropped after training."""
        embedding = keras.Input(self.trained.output[POOLED].shape[1:])
        return keras.Sequential([embedding, keras.layers.Dense(hidden, "relu"), keras.layers.Dense(outputs)])

    def follow(self, recipe: Recipe) -> None:
        """Also composes the scenes, which must be in the pool before the mixer copies it."""
        super().follow(recipe)
        self.labels = tuple(sorted({clip.scene for clip in self.pool.clips if clip.split == "train"} - {""}))
        if len(self.labels) < 2:
            raise ConfigError("a scene model needs training recordings of two scenes or more")
        if self.options.composed:
            self.pool.add(composed_clips(self.pool, self.labels, self.options.composed))

    def _scene(self, clip: Clip) -> str:
        return clip.scene or (self.options.hints.get(clip.label, "") if clip.split == "train" else "")

    def planner(self, split: str) -> Planner:
        """Each scene is equally likely, and nearly so each recording within it."""

        def chances(scene: str, origin: str) -> np.ndarray:
            wanted = [
                clip.split == split
                and clip.kind in BACKGROUNDS
                and (self._scene(clip), _origin(clip)) == (scene, origin)
                for clip in self.pool.clips
            ]
            return self.pool.chances(wanted, evenness=0.75)

        shares = {"hinted": self.options.hint_share, COMPOSED: self.options.composed_share}
        shares["recorded"] = 1 - sum(shares.values())
        scenes = [
            np.sum([share * chances(label, origin) for origin, share in shares.items()], axis=0)
            for label in self.labels
        ]
        total = np.mean([weights / (weights.sum() or 1) for weights in scenes], axis=0)
        if split != "train":
            return Planner(self.pool, replace(self.recipe.mixing, **_AS_RECORDED), split, total)
        total = (1 - self.options.unlabelled) * total + self.options.unlabelled * chances("", "hinted")
        return Planner(self.pool, self.recipe.mixing, split, total)

    def prepare(self, plan: Batch) -> Batch:
        front_end = self.recipe.front_end
        power = spectrum.power(spectrum.analyze(self.mixer(plan)["mixture"], front_end.framing))
        if self.recipe.behind:
            power = self._suppressed(power, plan)
        features = spectrum.features(power[:, : power.shape[1] // front_end.average * front_end.average], front_end)
        prepared = {"features": features}
        if self.options.teacher:
            whole = features - ops.mean(features, axis=(1, 2), keepdims=True)
            prepared["taught"] = self._teacher.model(whole[..., None], training=False)[POOLED]
        # Halved, so that more examples fit in a round of repeats.
        return {name: ops.cast(values, "float16") for name, values in prepared.items()}

    def _suppressed(self, power: Tensor, plan: Batch) -> Tensor:
        """The examples with the loudest voices go through the suppressor, and the rest are heard as they are."""
        count = math.ceil(self.options.suppressed_share * power.shape[0])
        order = ops.argsort(ops.where(ops.max(plan["speech"], axis=1) > 0, -plan["voice_db"], 1e3))
        voiced, rest = ops.take(power, order[:count], axis=0), ops.take(power, order[count:], axis=0)
        voiced *= ops.stop_gradient(ambience_masks(self._suppressor, voiced, self._behind)) ** 2
        return ops.take(ops.concatenate([voiced, rest]), ops.argsort(order), axis=0)

    def judge(self, examples: Batch, training: bool) -> Batch:
        options, features = self.options, ops.cast(examples["features"], "float32")
        batch = features.shape[0]
        # A second background shares the target in proportion to its level, as in mixup.
        first, second = (ops.take(self._scenes, examples[name], axis=0) for name in ("background", "second_background"))
        target = first + second * examples["second_gain"][:, None] ** 2
        target /= ops.maximum(ops.sum(target, axis=1, keepdims=True), 1)
        if training:
            if options.averaged_share:
                self.average.update(self.trained)
            features, target = self.vary.mixed_up(features, target, options.mixup_share)
            patches = self.vary.cropped(
                self.vary.equalised(features, options.eq_db), options.patches, self.recipe.frames
            )
            patches = self.vary.masked(self._centred(patches), options.masked_bands)
        else:
            whole = features[:, : features.shape[1] // self.recipe.frames * self.recipe.frames]
            patches = self._centred(ops.reshape(whole, (batch, -1, self.recipe.frames, features.shape[2])))
        outputs = self.trained(self.network.folded(ops.reshape(patches, (-1, *patches.shape[2:]))), training=training)
        patch_logits = ops.reshape(ops.cast(outputs["output"], "float32"), (batch, -1, len(self.labels)))
        logits = ops.mean(patch_logits, axis=1)

        target = (1 - options.smoothing) * target + options.smoothing * ops.mean(target, axis=1, keepdims=True)
        log_chances = 0.7 * ops.log_softmax(logits) + 0.3 * ops.mean(ops.log_softmax(patch_logits), axis=1)
        loss = -ops.sum(target * log_chances, axis=1)
        if not training:
            return {"loss": loss, "logits": logits, "features": features}
        if options.identity or options.teacher:
            embedding = ops.mean(ops.reshape(outputs[POOLED], (batch, patch_logits.shape[1], -1)), axis=1)
        if options.teacher:
            misses = ops.cast(self.imitation_head(embedding), "float32") - ops.cast(examples["taught"], "float32")
            loss += options.imitation * ops.mean(misses**2, axis=1)
        if options.identity:
            guesses = ops.cast(self.identity_head(embedding), "float32")
            identities = ops.take(self._identities.astype("int32"), examples["background"], axis=0)
            errors = ops.sparse_categorical_crossentropy(identities, guesses, from_logits=True)
            loss += options.identity * errors * ops.take(self._identifiable, examples["background"], axis=0)
        return {"loss": loss, "logits": logits}

    def _centred(self, patches: Tensor) -> Tensor:
        return patches - ops.mean(patches, axis=(2, 3), keepdims=True) if self.recipe.front_end.centre else patches

    def finish(self, results: Results) -> bool:
        """Takes the averaged weights, then folds the temperature that suits them into the last layer."""
        if self.options.averaged_share:
            self.average.give_to(self.trained)
        if self.options.calibrate:
            size, backgrounds = self.recipe.schedule.batch, results["background"]
            parts = (
                {name: values[at : at + size] for name, values in results.items()}
                for at in range(0, len(backgrounds), size)
            )
            logits = np.concatenate([ops.convert_to_numpy(self.judge(part, False)["logits"]) for part in parts])
            recordings = len({self.pool.clips[index].group for index in backgrounds})
            temperature = fitted_temperature(logits, self._scenes[backgrounds].argmax(axis=1), recordings)
            last = self.trained.get_layer("logits")
            last.set_weights([values / temperature for values in last.get_weights()])
        return bool(self.options.averaged_share or self.options.calibrate)

    def scores(self, results: Results) -> dict[str, float]:
        truth = self._scenes[results["background"]].argmax(axis=1)
        right = results["logits"].argmax(axis=1) == truth
        odds = np.exp(results["logits"] - results["logits"].max(axis=1, keepdims=True))
        loud_voice = results["speech"].any(axis=1) & (results["voice_db"] > 0)
        return {"accuracy": right.mean(), "confidence": np.mean(1 / odds.sum(axis=1))} | (
            {"accuracy_loud_voice": right[loud_voice].mean()} if loud_voice.any() else {}
        )

    def card(self) -> Card:
        # Conversion finds the int8 form of this suppressor and fills in its digest.
        link = SuppressorLink(self.recipe.behind, "") if self.recipe.behind else None
        definitions = self.options.definitions
        # A user's own scenes may share a name with ours and mean something else.
        notes = (
            [f"{label}: {definitions[label]}" for label in self.labels] if set(self.labels) == set(definitions) else []
        )
        card = replace(super().card(), suppressor=link, notes="\n".join(notes))
        return replace(card, data=(*card.data, IMAGE_WEIGHTS)) if self.options.pretrained else card


def _origin(clip: Clip) -> str:
    return COMPOSED if clip.label == COMPOSED else "recorded" if clip.scene else "hinted"


def _identity(clip: Clip) -> str:
    if clip.split != "train" or clip.kind not in BACKGROUNDS or clip.label == COMPOSED:
        return ""
    return clip.label if clip.kind == "noise" and clip.label else clip.group
