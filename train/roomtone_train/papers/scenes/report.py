"""Table 2 and the verdicts in Markdown, beside the paper's figures."""

from collections.abc import Iterable, Sequence

import numpy as np

from roomtone._util.text import markdown_table

from .experiment import Experiment
from .held_out import CONDITIONS
from .scores import CLAIMS, COLUMNS, PAPER, Columns, Scores, interval, mean_over, verdict

_TITLES = {"baseline": "DCASE 2019 baseline", "atrous": "Attentive atrous CNN"}
_ABSENT = "-"
_MEANINGS = {
    "holds": "suppression is the better remedy",
    "fails": "mixed training is the better remedy",
    "undecided": "neither remedy is shown to be the better",
}


def markdown(experiment: Experiment, scores: Scores) -> str:
    recordings = len({(pair.scene.scene, pair.scene.group) for pair in experiment.pairs})
    parts = [
        f"{len(experiment.pairs)} test clips from {recordings} recordings of {len(experiment.labels)} scenes, at "
        f"{experiment.settings.sample_rate} Hz. Accuracy in percent, with a 95% interval over recordings; the paper's "
        "figures are on its own data.",
        main_claim(scores.accuracy),
    ]
    if experiment.settings.suppressor:
        parts.insert(1, "Denoised is behind the model that `--suppressor` named, not the paper's network.")
    for network, columns in scores.accuracy.items():
        rows = [
            (condition, *(_cell(columns[c][row], PAPER[network][c][row]) for c in COLUMNS), _cell(scores.ours[row]))
            for row, condition in enumerate(CONDITIONS)
        ]
        parts += [f"### Table 2: {_TITLES[network]}", markdown_table(("SNR", *COLUMNS, "roomtone"), rows)]
    if scores.deviation:
        noisy, denoised = scores.deviation.values()
        rows = [(c, _cell(a), _cell(b), _judged(a - b)) for c, a, b in zip(CONDITIONS, noisy, denoised, strict=True)]
        header = ("SNR", *scores.deviation, "Denoised is closer")
        parts += ["### Figure 4: mean square error of the log-mel bands, dB²", markdown_table(header, rows)]
    parts += [
        "### Conclusions",
        markdown_table(("Claim and measure, in points", *_TITLES.values()), _conclusions(scores)),
    ]
    steps = ", ".join(f"{run} {count}" for run, count in scores.steps.items())
    return "\n\n".join([*parts, f"Training steps: {steps}."]) + "\n"


def main_claim(accuracy: dict[str, Columns]) -> str:
    """Denoised less Multi-SNR for each classifier, at each SNR and over all, and what that shows."""
    ours, theirs = ({n: table[n]["Denoised"] - table[n]["Multi-SNR"] for n in _TITLES} for table in (accuracy, PAPER))
    rows = [(c, *(_judged(ours[n][i], theirs[n][i]) for n in _TITLES)) for i, c in enumerate(CONDITIONS) if i]
    rows.append(("Mean", *(_judged(mean_over(ours[n]), mean_over(theirs[n])) for n in _TITLES)))
    means = {title: mean_over(ours[name]) for name, title in _TITLES.items()}
    shown = [f"{title}: {_MEANINGS[verdict(mean)]}." for title, mean in means.items() if not np.isnan(mean[0])]
    parts = (
        "### Suppression against mixed training",
        "Denoised - Multi-SNR, in points. Both are scored on the same clips and resampled together, so the interval is "
        "that of the difference.",
        markdown_table(("SNR", *_TITLES.values()), rows),
        " ".join(shown) or "There is no result for both remedies yet.",
    )
    return "\n\n".join(parts)


def _conclusions(scores: Scores) -> Iterable[Sequence[str]]:
    for claim in CLAIMS:
        measures = ((claim.measure(scores.accuracy[name]), claim.measure(PAPER[name])) for name in _TITLES)
        yield claim.text, *(_judged(*both, claim.within) for both in measures)
    leads = (table["atrous"]["Noisy"][0] - table["baseline"]["Noisy"][0] for table in (scores.accuracy, PAPER))
    yield "The atrous CNN is better on clean scenes: atrous - baseline", "", _judged(*leads)
    for rival in ("Multi-SNR", "Denoised"):
        margins = (mean_over(scores.ours - scores.accuracy[name][rival]) for name in _TITLES)
        yield f"Our own: roomtone - {rival}", *map(_judged, margins)


def _judged(score: np.ndarray, published: np.ndarray | None = None, within: float | None = None) -> str:
    text = _cell(score, published, "+")
    return text if np.isnan(score[0]) else f"{verdict(score, within)}: {text}"


def _cell(score: np.ndarray, published: np.ndarray | None = None, sign: str = "") -> str:
    (low, high), places = interval(score), 1 if sign else 0  # a verdict can turn on a tenth
    text = _ABSENT if np.isnan(score[0]) else f"{score[0]:{sign}.1f} ({low:z.{places}f} to {high:z.{places}f})"
    return text if published is None or np.isnan(published[0]) else f"{text}; paper {published[0]:{sign}.1f}"
