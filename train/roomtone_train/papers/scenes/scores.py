"""Table 2 from the stored guesses, and what it says of each of the paper's conclusions.

A score is an array whose last axis holds the measured value and then its bootstrap replicates. All scores share the
same resamples, so the difference between two has a paired interval."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .experiment import Experiment
from .held_out import CONDITIONS, SNRS, HeldOutPair
from .settings import CLASSIFIERS

COLUMNS = ("Noisy", "Multi-SNR", "Matched SNR", "Denoised")
RESAMPLES = 2000

Columns = dict[str, np.ndarray]  # each (conditions, 1 + resamples), in percent; NaN where there is no result

_NONE = np.nan
_PUBLISHED = {
    "baseline": (
        (62.20, 61.60, 59.40, 47.38, 36.27, 25.19, 17.11, 14.27),
        (_NONE, 41.46, 42.15, 44.87, 46.81, 49.68, 52.21, 53.41),
        (_NONE, 59.89, 59.90, 59.42, 60.22, 58.97, 56.27, 57.37),
        (_NONE, 61.67, 60.81, 57.35, 56.42, 57.08, 57.71, 57.71),
    ),
    "atrous": (
        (77.51, 76.58, 71.95, 54.84, 41.17, 28.29, 21.48, 17.99),
        (_NONE, 58.78, 59.93, 60.86, 61.15, 61.74, 61.31, 60.05),
        (_NONE, 65.93, 62.22, 61.51, 63.23, 58.87, 59.73, 58.23),
        (_NONE, 77.16, 67.00, 62.08, 60.45, 61.91, 63.25, 61.95),
    ),
}
PAPER = {name: dict(zip(COLUMNS, np.array(table)[..., None], strict=True)) for name, table in _PUBLISHED.items()}


def pair_weights(pairs: Sequence[HeldOutPair]) -> np.ndarray:
    """`(pairs, 1 + resamples)`. Scenes count equally, as do a scene's recordings, which are what is resampled."""
    scenes, groups = (np.array([getattr(pair.scene, key) for pair in pairs]) for key in ("scene", "group"))
    weights, rng = np.zeros((len(pairs), 1 + RESAMPLES)), np.random.default_rng(0)
    for scene in np.unique(scenes):
        _, recording, sizes = np.unique(groups[scenes == scene], return_inverse=True, return_counts=True)
        count = len(sizes)
        draws = np.vstack([np.ones(count), rng.multinomial(count, np.full(count, 1 / count), RESAMPLES)])
        weights[scenes == scene] = (draws / sizes / count).T[recording]
    return weights / weights.sum(axis=0)


def interval(score: np.ndarray) -> np.ndarray:
    """The 95% interval's two ends, in the first axis."""
    return np.percentile(score[..., 1:], (2.5, 97.5), axis=-1)


class Scores:
    """`accuracy` has `Columns` for each classifier; `deviation` has Figure 4's two curves, if they are made."""

    def __init__(self, experiment: Experiment) -> None:
        weights, truth = pair_weights(experiment.pairs), np.array([[t.scene.scene] for t in experiment.pairs])
        self.steps: dict[str, int] = {}

        def accuracy(run: str) -> np.ndarray:
            result = experiment.result(run)
            if result is None:
                return np.full((len(CONDITIONS), 1 + RESAMPLES), np.nan)
            if "steps" in result and not run.endswith("denoised"):
                self.steps[run] = int(result["steps"])
            return 100 * (result["guesses"] == truth).T @ weights

        def columns(network: str) -> Columns:
            noisy, multi, denoised = (accuracy(f"{network}-{run}") for run in ("clean", "multi", "denoised"))
            matched = [noisy[0] * np.nan, *(accuracy(f"{network}-matched{s:+d}")[i] for i, s in enumerate(SNRS, 1))]
            return dict(zip(COLUMNS, (noisy, multi, np.array(matched), denoised), strict=True))

        self.accuracy, self.ours = {network: columns(network) for network in CLASSIFIERS}, accuracy("ours")
        self.deviation: Columns = {}
        if errors := experiment.result("deviation"):
            self.deviation = {name: errors[name.lower()].T @ weights for name in ("Noisy", "Denoised")}
            if "steps" in errors:
                self.steps["suppressor"] = int(errors["steps"])


@dataclass(frozen=True)
class Claim:
    """A conclusion of the paper, as a difference between cells of Table 2 for `verdict` to judge."""

    text: str
    measure: Callable[[Columns], np.ndarray]
    within: float | None = None


def verdict(score: np.ndarray, within: float | None = None) -> str:
    """Whether the interval shows the score to be above 0 or, given `within`, no further than that from 0."""
    low, high = interval(score)
    if within is None:
        holds, fails = low > 0, high < 0
    else:
        holds, fails = -within < low and high < within, low > within or high < -within
    return "holds" if holds else "fails" if fails else "undecided"


def mean_over(score: np.ndarray, snrs: Sequence[int] = SNRS) -> np.ndarray:
    """Over those of `snrs` that have a result."""
    rows = score[[1 + SNRS.index(snr) for snr in snrs]]
    present = ~np.isnan(rows[:, 0])
    return rows[present].mean(axis=0) if present.any() else rows[0]


LOUD = (10, 5, 0, -5, -10)
CLAIMS = (
    Claim("Loud speech hurts: clean - Noisy at -10 dB", lambda c: c["Noisy"][0] - c["Noisy"][-1]),
    Claim(
        "Faint speech does not: clean - Noisy at 30 and 20 dB is within 5",
        lambda c: c["Noisy"][0] - mean_over(c["Noisy"], (30, 20)),
        within=5,
    ),
    Claim(
        "Mixed training helps: Multi-SNR - Noisy, 10 to -10 dB", lambda c: mean_over(c["Multi-SNR"] - c["Noisy"], LOUD)
    ),
    Claim("So does matched: Matched - Noisy, 10 to -10 dB", lambda c: mean_over(c["Matched SNR"] - c["Noisy"], LOUD)),
    Claim("Suppression helps: Denoised - Noisy, 10 to -10 dB", lambda c: mean_over(c["Denoised"] - c["Noisy"], LOUD)),
    Claim("It beats mixed training: Denoised - Multi-SNR", lambda c: mean_over(c["Denoised"] - c["Multi-SNR"])),
    Claim("It beats matched training: Denoised - Matched", lambda c: mean_over(c["Denoised"] - c["Matched SNR"])),
    Claim(
        "It is steadier: SD over SNRs, Multi-SNR - Denoised",
        lambda c: c["Multi-SNR"][1:].std(axis=0) - c["Denoised"][1:].std(axis=0),
    ),
    Claim("A gap remains: clean - Denoised, 10 to -10 dB", lambda c: c["Noisy"][0] - mean_over(c["Denoised"], LOUD)),
    Claim("Matched beats mixed training: Matched - Multi-SNR", lambda c: mean_over(c["Matched SNR"] - c["Multi-SNR"])),
)
