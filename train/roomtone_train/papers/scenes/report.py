"""Table 2 and the verdicts in Markdown, beside the paper's figures."""

from collections.abc import Iterable, Sequence

import numpy as np

from .experiment import Experiment
from .scores import CLAIMS, COLUMNS, PAPER, Scores, interval, mean_over, verdict
from .trials import CONDITIONS

_TITLES = {"baseline": "DCASE 2019 baseline", "atrous": "Attentive atrous CNN"}
_ABSENT = "-"


def markdown(experiment: Experiment, scores: Scores) -> str:
    recordings = len({(trial.scene.scene, trial.scene.group) for trial in experiment.trials})
    parts = [
        f"{len(experiment.trials)} test clips from {recordings} recordings of {len(experiment.labels)} scenes, at "
        f"{experiment.settings.sample_rate} Hz. Accuracy in percent, with a 95% interval over recordings; the paper's "
        "figure, on its own data, is in italics."
    ]
    for network, columns in scores.accuracy.items():
        rows = [
            (condition, *(_cell(columns[c][row], PAPER[network][c][row]) for c in COLUMNS), _cell(scores.ours[row]))
            for row, condition in enumerate(CONDITIONS)
        ]
        parts += [f"### Table 2: {_TITLES[network]}", _table(("SNR", *COLUMNS, "roomtone"), rows)]
    if scores.deviation:
        noisy, denoised = scores.deviation.values()
        rows = [(c, _cell(a), _cell(b), _judged(a - b)) for c, a, b in zip(CONDITIONS, noisy, denoised, strict=True)]
        header = ("SNR", *scores.deviation, "Denoised is closer")
        parts += ["### Figure 4: mean square error of the log-mel bands, dB²", _table(header, rows)]
    parts += ["### Conclusions", _table(("Claim and measure, in points", *_TITLES.values()), _conclusions(scores))]
    steps = ", ".join(f"{run} {count}" for run, count in scores.steps.items())
    return "\n\n".join([*parts, f"Training steps: {steps}."]) + "\n"


def _conclusions(scores: Scores) -> Iterable[Sequence[str]]:
    for claim in CLAIMS:
        measures = ((claim.measure(scores.accuracy[name]), claim.measure(PAPER[name])) for name in _TITLES)
        yield claim.text, *(_judged(*pair, claim.within) for pair in measures)
    leads = (table["atrous"]["Noisy"][0] - table["baseline"]["Noisy"][0] for table in (scores.accuracy, PAPER))
    yield "The atrous CNN is better on clean scenes: atrous - baseline", "", _judged(*leads)
    for rival in ("Multi-SNR", "Denoised"):
        margins = (mean_over(scores.ours - scores.accuracy[name][rival]) for name in _TITLES)
        yield f"Our own: roomtone - {rival}", *map(_judged, margins)


def _judged(score: np.ndarray, published: np.ndarray | None = None, within: float | None = None) -> str:
    text = _cell(score, published, "+")
    return text if np.isnan(score[0]) else f"**{verdict(score, within)}** {text}"


def _cell(score: np.ndarray, published: np.ndarray | None = None, sign: str = "") -> str:
    (low, high), places = interval(score), 1 if sign else 0  # a verdict can turn on a tenth
    text = _ABSENT if np.isnan(score[0]) else f"{score[0]:{sign}.1f} ({low:z.{places}f} to {high:z.{places}f})"
    return text if published is None or np.isnan(published[0]) else f"{text} *{published[0]:{sign}.1f}*"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
