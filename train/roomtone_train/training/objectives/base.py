"""What the training loop needs from a task."""

from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import keras
import numpy as np

from roomtone import ConfigError
from roomtone._util import schema
from roomtone.model.card import Card, Task

from ...corpus.reading import data_sources
from ...mixtures.mixing import Mixer
from ...mixtures.planning import Planner
from ...mixtures.pool import Pool
from ...networks.network import Network
from ...recipe.recipe import Recipe

Tensor = Any
Batch = dict[str, Tensor]
Results = dict[str, np.ndarray]
Options = TypeVar("Options")

PREPARED = "prepared"  # the key that marks a plan which already holds what `prepare` makes


class Objective(keras.Model, Generic[Options]):
    """Called on a plan, it does `prepare` and then `judge`. `options` is the recipe's `[loss]` table."""

    task: ClassVar[Task]
    output_kind: ClassVar[str]
    mixer_type: ClassVar[type[Any]] = Mixer
    options_type: type[Options]
    network: Network
    labels: tuple[str, ...] = ()

    def __init__(self, recipe: Recipe, pool: Pool) -> None:
        super().__init__(dtype="float32")
        self.pool = pool
        self._frozen_models: list[keras.Model] = []
        self.follow(recipe)
        self.mixer = self.mixer_type(pool)
        self.built = True

    def follow(self, recipe: Recipe) -> None:
        try:
            self.recipe, self.options = recipe, schema.build(self.options_type, recipe.loss, "loss")
        except ValueError as error:
            raise ConfigError(f"the recipe {recipe.name}: {error}") from None

    def use(self, network: Network) -> None:
        self.network = network
        self.trained = network.model  # as an attribute, Keras tracks its weights

    def frozen(self, recipe: Recipe, weights: Path, outputs: int, patches: bool = False) -> Network:
        """A trained network that this one learns from or behind."""
        network = Network(recipe, outputs, patches)
        network.load(weights)
        network.model.trainable = False
        self._frozen_models.append(network.model)  # so that Keras tracks its weights
        return network

    def planner(self, split: str) -> Planner:
        return Planner(self.pool, self.recipe.mixing, split)

    def call(self, plan: Batch, training: bool = False) -> Batch:
        return self.judge(plan if PREPARED in plan else plan | self.prepare(plan), training)

    def prepare(self, plan: Batch) -> Batch:
        """The work that no trained weight affects, so that its result can be used again."""
        return self.mixer(plan)

    def judge(self, examples: Batch, training: bool) -> Batch:
        """From a plan and what `prepare` made of it: a `loss` for each example, and whatever `scores` needs."""
        raise NotImplementedError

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
