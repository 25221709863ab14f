"""What the training loop needs from a task."""

from typing import Any, ClassVar, Generic, TypeVar

import keras
import numpy as np

from roomtone import ConfigError, schema
from roomtone.card import Card, Task

from ..corpus import data_sources
from ..mixing import Mixer
from ..networks import Network
from ..planning import Planner
from ..pool import Pool
from ..recipe import Recipe

Tensor = Any
Results = dict[str, np.ndarray]
Options = TypeVar("Options")


class Objective(keras.Model, Generic[Options]):
    """Called on a plan, it mixes the batch, runs the network, and gives a `loss` for each example beside whatever
    `scores` needs. `options` is the recipe's `[loss]` table."""

    task: ClassVar[Task]
    output_kind: ClassVar[str]
    options_type: type[Options]
    network: Network
    labels: tuple[str, ...] = ()

    def __init__(self, recipe: Recipe, pool: Pool) -> None:
        super().__init__(dtype="float32")
        self.recipe, self.pool = recipe, pool
        try:
            self.options = schema.build(self.options_type, recipe.loss, "loss")
        except ValueError as error:
            raise ConfigError(f"the recipe {recipe.name}: {error}") from None
        self.mixer = Mixer(pool)
        self.built = True

    def use(self, network: Network) -> None:
        self.network = network
        self.trained = network.model  # as an attribute, Keras tracks its weights

    def planner(self, split: str) -> Planner:
        return Planner(self.pool, self.recipe.mixing, split)

    def compute_loss(self, x: Any = None, y: Any = None, y_pred: Any = None, *args: Any, **kwargs: Any) -> Tensor:
        return keras.ops.mean(y_pred["loss"])

    def scores(self, results: Results) -> dict[str, float]:
        """Figures from the validation examples' results and plans."""
        raise NotImplementedError

    def finish(self, results: Results) -> bool:
        """A last adjustment from the validation results. Returns whether the network changed."""
        return False

    def card(self) -> Card:
        recipe = self.recipe
        return Card(
            recipe.name,
            self.task,
            self.output_kind,
            recipe.front_end,
            frames=recipe.frames,
            look_ahead=recipe.look_ahead,
            many_steps=self.network.many_steps,
            states=self.network.states,
            labels=self.labels,
            data=data_sources(clip.source for clip in self.pool.recorded if clip.split == "train"),
        )
