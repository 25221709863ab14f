"""Compares scene recipes by grouped cross-validation over `train` and `valid`. Prints a Markdown table.

    python benchmarks/scene_folds.py CORPUS RUNS --minutes 10 --variant "mixing.rumble_share=0; loss.composed=0"

Each recording, speaker and room is held out in one fold. The recipe and each variant are trained from scratch on the
other folds, since the shipped weights have heard all of `train`, and scored on the same held-out mixtures with
equally many of each scene. The frozen suppressor has heard `train` too, but none of its labels.
With --teacher, each fold first trains its own, and a last variant learns from it. Run it again to resume.
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from roomtone._util.text import markdown_table
from roomtone_train.corpus.clips import Clip
from roomtone_train.corpus.reading import read_corpus
from roomtone_train.recipe.recipe import Recipe, load_recipe

FIGURES = ("accuracy", "accuracy_loud_voice")


def folds(clips: Sequence[Clip], count: int) -> list[list[Clip]]:
    """For each fold, the clips outside `test`, with that fold's as `valid`. Scenes are shared out evenly."""
    clips = [clip for clip in clips if clip.split != "test"]
    strata = defaultdict(list)
    for group, stratum in sorted({clip.group: clip.scene or clip.kind for clip in clips}.items()):
        strata[stratum].append(group)
    rng = np.random.default_rng(0)
    fold_of = {group: turn % count for groups in strata.values() for turn, group in enumerate(rng.permutation(groups))}
    return [
        [replace(c, split="valid" if fold_of[c.group] == fold else "train") for c in clips] for fold in range(count)
    ]


def mean_and_error(values: np.ndarray, sign: str = "") -> str:
    return f"{values.mean():{sign}.3f} ± {values.std(ddof=1) / len(values) ** 0.5:.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("runs", type=Path, help="a folder for the runs")
    parser.add_argument("--recipe", default="scenes")
    parser.add_argument("--folds", type=int, default=3, choices=range(2, 11))
    parser.add_argument("--minutes", type=float, help="the most for each run")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a change to every run")
    parser.add_argument("--variant", action="append", default=[], metavar="KEY=VALUE;...", help="changes to compare")
    parser.add_argument("--teacher", metavar="KEY=VALUE;...", nargs="?", const="", help="changes to scenes-teacher")
    args = parser.parse_args()

    def changed(name: str, changes: str) -> Recipe:
        return load_recipe(name, (*args.set, *map(str.strip, changes.split(";"))))

    recipes = {text or args.recipe: changed(args.recipe, text) for text in ("", *args.variant)}
    teacher = None if args.teacher is None else changed("scenes-teacher", args.teacher)
    from roomtone_train.training.fit import train

    scores = defaultdict(list)
    for fold, clips in enumerate(folds(read_corpus(args.corpus), args.folds)):
        runs = [(title, f"variant-{index}", recipe) for index, (title, recipe) in enumerate(recipes.items())]
        if teacher:
            plain, taught_by = recipes[args.recipe], {"teacher": str(args.runs / f"teacher-fold-{fold}")}
            runs += [("teacher", "teacher", teacher), ("taught", "taught", replace(plain, loss=plain.loss | taught_by))]
        for title, name, recipe in runs:
            result = train(recipe, clips, args.runs / f"{name}-fold-{fold}", minutes=args.minutes)
            scores[title].append([result.get(figure, np.nan) for figure in FIGURES])
    columns = {title: np.transpose(figures) for title, figures in scores.items()}
    rows = [
        [title, *map(mean_and_error, figures), mean_and_error(figures[0] - columns[args.recipe][0], "+")]
        for title, figures in columns.items()
    ]
    print(markdown_table(["Mean ± standard error", "Right", "Right under a louder voice", "Paired difference"], rows))


if __name__ == "__main__":
    main()
