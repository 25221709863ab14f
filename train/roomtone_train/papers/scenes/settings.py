"""What one reproduction trains: its settings, and the recipe of each of its runs."""

from dataclasses import dataclass, field, replace

from ...recipe.recipe import Recipe, load_recipe
from .held_out import SNRS

RECIPES = {"suppressor": "residual-suppressor", "baseline": "dcase-baseline", "atrous": "attentive-atrous"}
CLASSIFIERS = ("baseline", "atrous")


@dataclass(frozen=True)
class Settings:
    """`overrides` holds lines of TOML for each network's recipe. The suppressor works at 16 kHz whatever the rate.

    `suppressor` is a converted model that stands in for the paper's, which is then not trained."""

    sample_rate: int = 16_000
    own_level: bool = False
    per_recording: int | None = None
    overrides: dict[str, tuple[str, ...]] = field(default_factory=dict)
    suppressor: str | None = None

    def recipe(self, network: str) -> Recipe:
        lines = ["loss.level_db=[]"] if self.own_level else []
        if network in CLASSIFIERS:
            framing = load_recipe(RECIPES[network]).front_end.framing.at_rate(self.sample_rate)
            lines += [f"front_end.framing.{key}={getattr(framing, key)}" for key in ("window", "hop", "fall", "rate")]
            lines += [f"front_end.high_hz={self.sample_rate / 2}"]
        return load_recipe(RECIPES[network], (*lines, *self.overrides.get(network, ())))

    def runs(self, network: str, matched: tuple[int, ...] = SNRS) -> dict[str, Recipe]:
        """Recipes by the name of their run folder."""
        recipe = self.recipe(network)
        if network not in CLASSIFIERS:
            return {} if self.suppressor else {network: recipe}
        conditions = {"clean": (), "multi": SNRS} | {f"matched{snr:+d}": (snr,) for snr in matched}
        return {
            f"{network}-{name}": replace(recipe, loss=recipe.loss | {"snr_db": list(snrs)})
            for name, snrs in conditions.items()
        }
