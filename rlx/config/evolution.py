"""The settings of the genetic algorithm. The defaults are the paper's (`recipe=plain`)."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from rlx.config.base import AlgorithmConfig, Count, Name

Scale = Annotated[float, Field(ge=0, le=1000)]


class GAConfig(AlgorithmConfig):
    budget_keys: ClassVar[tuple[str, ...]] = ("generations",)

    name: Name = "ga"
    learner: str = "rlx.evolution.loop.GeneticAlgorithm"

    population: Annotated[int, Field(ge=2)] = 100
    generations: Count = 500
    episodes: Count = 100  # for each score
    elite_fraction: Annotated[float, Field(gt=0, lt=1)] = 0.1

    initializer: Literal["dense", "sparse"] = "dense"
    crossover: Literal["uniform", "directed"] = "uniform"
    mutation: Literal["all", "live"] = "all"
    breeding: Literal["single_step", "multi_step"] = "single_step"

    init_scale: Annotated[float, Field(gt=0, le=1000)] = 1.0
    density: Annotated[float, Field(gt=0, le=1)] = 0.5  # of the sparse initializer
    prune_fraction: Annotated[float, Field(ge=0, lt=1)] = 0.3  # ζ of directed crossover
    regrow_scale: Annotated[float, Field(gt=0, le=1000)] = 1.0  # of its new connections
    shrink_fraction: Annotated[float, Field(ge=0, le=0.9)] = 0.0  # of its inherited weights
    mutation_scale: Scale = 0.5
    mutation_decay: Annotated[float, Field(gt=0, le=1)] = 0.995  # a factor for each generation
    mutation_floor: Scale = 0.01
    lookahead_steps: Count = 10  # of multi-step breeding

    hidden: list[Count] = [10, 10]
    activation: Literal["tanh", "relu"] = "tanh"
    bias: bool = False

    shared_seeds: bool = False  # a generation's individuals all meet the same episodes
    max_steps: Count = 1000  # ends an episode of an env that has no time limit
    use_table: bool = True
    log_all_episodes: bool = False  # even those drawn from a table
    holdout_episodes: Count = 3  # for each generation's champion, where there is no table
    final_episodes: Count | None = None  # for each finalist; null: ten times `episodes`

    @model_validator(mode="after")
    def _leaves_room_for_children(self) -> Self:
        if self.elites >= self.population:
            raise ValueError(
                f"elite_fraction={self.elite_fraction} leaves no room for children in "
                f"population={self.population}"
            )
        return self

    @property
    def elites(self) -> int:
        return max(1, round(self.elite_fraction * self.population))

    @property
    def finalist_episodes(self) -> int:
        return self.final_episodes or 10 * self.episodes

    def mutation_scale_at(self, generation: int) -> float:
        """Independent of `generations`, so that a run can be extended."""
        floor = min(self.mutation_floor, self.mutation_scale)
        return max(floor, self.mutation_scale * self.mutation_decay**generation)
