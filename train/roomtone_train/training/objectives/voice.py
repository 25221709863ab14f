"""Learning to detect speech."""

from dataclasses import dataclass

import numpy as np
from keras import ops
from sklearn.metrics import roc_auc_score

from roomtone import ConfigError

from ...corpus.clips import BACKGROUNDS
from ...mixtures.planning import Planner
from ...mixtures.pool import Pool
from ...mixtures.recordings import RECORDED, RecordingPlanner
from ...networks import spectrum
from ...networks.network import Network
from ...recipe.recipe import Recipe
from ...recipe.runs import trained_model
from .base import Batch, Objective, Results, Tensor

_PAUSE_STEPS = 24


@dataclass(frozen=True)
class VoiceOptions:
    """`pause_target` is the probability taught just after speech, so that a pause within a turn ranks above silence.
    After training, the logit is shifted until `false_alarms` of voice-free validation mixtures reaches 0.5.

    `recording_share` of the examples are labelled recordings, where a corpus has both those and sounds to mix.

    Where the voice is no louder than the background, `teacher_share` of the target is the answer of `teacher`, a
    trained detector. A short run then keeps what a long one learned about faint speech."""

    pause_target: float = 0.0
    false_alarms: float | None = None
    recording_share: float = 0.5
    teacher: str | None = None
    teacher_share: float = 0.7

    def __post_init__(self) -> None:
        if not (0 <= self.recording_share <= 1 and 0 <= self.teacher_share <= 1):
            raise ValueError("loss.recording_share and loss.teacher_share must be from 0 to 1")


class VoiceObjective(Objective[VoiceOptions]):
    task, output_kind, options_type = "voice", "logit", VoiceOptions

    def __init__(self, recipe: Recipe, pool: Pool) -> None:
        super().__init__(recipe, pool)
        self.use(Network(recipe, outputs=1))
        if self.options.teacher:
            taught, weights = trained_model(self.options.teacher)
            if (taught.objective, taught.front_end, taught.frames) != ("voice", recipe.front_end, recipe.frames):
                raise ConfigError(f"{self.options.teacher} must be a detector with the same front end as {recipe.name}")
            self._teacher = self.frozen(taught, weights, outputs=1)

    def planner(self, split: str) -> Planner:
        kinds = {clip.kind for clip in self.pool.recorded if clip.split == split}
        if "recording" in kinds or kinds.isdisjoint(("speech", *BACKGROUNDS)):
            return RecordingPlanner(self.pool, self.recipe.mixing, split, self.options.recording_share)
        return super().planner(split)

    def prepare(self, plan: Batch) -> Batch:
        front_end = self.recipe.front_end
        power = spectrum.power(spectrum.analyze(self.mixer(plan)["mixture"], front_end.framing))
        features = spectrum.features(power, front_end)
        taught = {"taught": ops.sigmoid(_logits(self._teacher, features))} if self.options.teacher else {}
        return {"features": ops.cast(features, "float16")} | taught

    def judge(self, examples: Batch, training: bool) -> Batch:
        logits = _logits(self.network, ops.cast(examples["features"], "float32"), training)
        speech = ops.mean(ops.reshape(examples["speech"], (*logits.shape, -1)), axis=-1)
        target, past = speech, ops.pad(speech, ((0, 0), (_PAUSE_STEPS, 0)))
        for age in range(1, _PAUSE_STEPS):
            fading = self.options.pause_target * (1 - age / _PAUSE_STEPS)
            target = ops.maximum(target, fading * past[:, _PAUSE_STEPS - age : -age])
        if training and self.options.teacher:
            faint = ops.cast(examples["voice_db"][:, None] <= 0, "float32") * ops.max(speech, axis=1, keepdims=True)
            mixed = 1 - examples[RECORDED][:, None] if RECORDED in examples else 1
            target += self.options.teacher_share * faint * mixed * (examples["taught"] - target)
        loss = ops.mean(ops.binary_crossentropy(target, logits, from_logits=True), axis=1)
        return {"loss": loss, "logits": logits, "truth": speech}

    def scores(self, results: Results) -> dict[str, float]:
        logits, truth = results["logits"], results["truth"] >= 0.5
        recorded, faint = _recorded(results), results["voice_db"] <= 0
        voiced, voice_free = truth.any(axis=1) & ~recorded, ~truth.any(axis=1) & ~recorded
        scores = {}
        for name, chosen in (("faint", voiced & faint), ("clear", voiced & ~faint), ("recordings", recorded)):
            if 0 < truth[chosen].sum() < truth[chosen].size:
                scores[f"auc_{name}"] = roc_auc_score(truth[chosen].ravel(), logits[chosen].ravel())
                scores[f"miss_{name}"] = np.mean(logits[chosen][truth[chosen]] < 0)
        if voice_free.any():
            scores["false_alarms"] = np.mean(logits[voice_free] >= 0)
        if not truth[recorded].all():
            scores["false_alarms_recordings"] = np.mean(logits[recorded][~truth[recorded]] >= 0)
        return scores

    def finish(self, results: Results) -> bool:
        """Recordings have no say: one faint voice that nobody labelled would move the threshold."""
        voice_free = results["logits"][(results["truth"].max(axis=1) == 0) & ~_recorded(results)]
        if self.options.false_alarms is None or not voice_free.size:
            return False
        bias = self.trained.get_layer("logit").bias
        bias.assign(bias - float(np.quantile(voice_free, 1 - self.options.false_alarms)))
        return True


def _logits(network: Network, features: Tensor, training: bool = False) -> Tensor:
    return ops.cast(network.model(network.folded(features), training=training)["output"][:, :, 0, 0], "float32")


def _recorded(results: Results) -> np.ndarray:
    return results[RECORDED] > 0 if RECORDED in results else np.zeros(len(results["loss"]), bool)
