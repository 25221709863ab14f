"""Table 2 and the verdicts in Markdown, beside the paper's figures."""

from collections.abc import Iterable, Sequence

import numpy as np

from .experiment import Experiment
from .scores import CLAIMS, COLUMNS, PAPER, Claim, Scores, interval, mean_over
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
        rows = [(name, *(_cell(curve[i]) for curve in scores.deviation.values())) for i, name in enumerate(CONDITIONS)]
        parts += ["### Figure 4: mean square error of the log-mel bands, dB²", _table(("SNR", *scores.deviation), rows)]
    parts += ["### Conclusions", _table(("Claim and measure, in points", *_TITLES.values()), _conclusions(scores))]
    steps = ", ".join(f"{run} {count}" for run, count in scores.steps.items())
    return "\n\n".join([*parts, f"Training steps: {steps}."]) + "\n"


def _conclusions(scores: Scores) -> Iterable[Sequence[str]]:
    def judged(claim: Claim, network: str, published: bool = True) -> str:
        score = claim.measure(scores.accuracy[network])
        text = _cell(score, claim.measure(PAPER[network]) if published else None, "+")
        return text if np.isnan(score[0]) else f"**{claim.verdict(score)}** {text}"

    for claim in CLAIMS:
        yield claim.text, *(judged(claim, network) for network in _TITLES)
    for rival in ("Multi-SNR", "Denoised"):
        claim = Claim(f"Not the paper's: roomtone - {rival}", lambda c: mean_over(scores.ours - c[rival]))  # noqa: B023
        yield claim.text, *(judged(claim, network, published=False) for network in _TITLES)


def _cell(score: np.ndarray, published: np.ndarray | None = None, sign: str = "") -> str:
    low, high = interval(score)
    text = _ABSENT if np.isnan(score[0]) else f"{score[0]:{sign}.1f} ({low:z.0f} to {high:z.0f})"
    return text if published is None or np.isnan(published[0]) else f"{text} *{published[0]:{sign}.1f}*"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
