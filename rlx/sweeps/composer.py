"""Turns a sweep's command line into checked configs."""

import copy
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf

from rlx import records
from rlx.config import RunConfig
from rlx.errors import RlxError
from rlx.run.continuation import with_values
from rlx.sweeps import options
from rlx.sweeps.resolving import given_keys, plain, run_config
from rlx.sweeps.settings import SweepSettings

_READS_THE_SEED = re.compile(r"\$\{[^}]*seed")


class Composed(NamedTuple):
    own: DictConfig  # the job's config
    whole: DictConfig  # with Hydra's
    given: set[str]


class Composer:
    """`overrides` holds, by key, the files' `params`, then their seeds, then the command line."""

    def __init__(self, context: HydraContext, master: DictConfig, arguments: list[str]) -> None:
        self.context, self.master = context, master
        self.folder = Path(master.hydra.sweep.dir)
        sweeper = plain(master.hydra.sweeper)
        own = {key: value for key, value in sweeper.items() if key not in ("_target_", "sampler")}
        self.settings = SweepSettings.parse(own, "hydra.sweeper.")
        self._parser = OverridesParser.create(config_loader=context.config_loader)
        self._composed: dict[tuple[str, ...], Composed] = {}
        params = records.flatten(self.settings.params or {})
        if self.settings.seeds is not None:
            params["seed"] = self.settings.seeds
        self.typed = self.parse(arguments)
        from_files = self.parse_mapping(params)
        # Typed ones come last, because of two overrides of one setting the later wins.
        self.overrides = {k: v for k, v in from_files.items() if k not in self.typed} | self.typed

    def parse(self, lines: list[str]) -> dict[str, Override]:
        return {item.get_key_element().lstrip("+"): item for item in self._parse(lines)}

    def parse_mapping(self, params: Mapping[str, Any]) -> dict[str, Override]:
        for key, value in params.items():
            if isinstance(value, list):
                raise RlxError(
                    f"{key}: {value} is a YAML list. Write several values as 'a,b', and a value "
                    "that is itself a list as '[a,b]', in quotes."
                )
        lines = [f"{key}={'null' if value is None else value}" for key, value in params.items()]
        return self.parse(list(map(options.allow_any_key, lines)))

    def value_of(self, text: str) -> Any:
        return self._parse([f"key={text}"])[0].value()

    def is_group(self, key: str) -> bool:
        return "." not in key and key in self.context.config_loader.list_groups("")

    def compose(self, overrides: Sequence[str]) -> Composed:
        """Composing is slow, so each is composed once."""
        key = tuple(overrides)
        if key not in self._composed:
            lines = list(map(options.provide_for, overrides))
            whole = self.context.config_loader.load_sweep_config(self.master, lines)
            own = OmegaConf.masked_copy(whole, [str(name) for name in whole if name != "hydra"])
            self._composed[key] = Composed(own, whole, given_keys(whole.hydra))
        return self._composed[key]

    def config(self, overrides: Sequence[str], values: Mapping[str, Any]) -> RunConfig:
        own = self.with_values(overrides, values)
        if OmegaConf.select(own, "env.workers", throw_on_resolution_failure=False) == "auto":
            own.env.workers = 1  # the sweep's jobs fill the cores
        return run_config(own, {*self.compose(overrides).given, *values})

    def configs(
        self, overrides: Sequence[str], values: Mapping[str, Any], seeds: Sequence[Any]
    ) -> list[RunConfig]:
        """One for each seed. Without seeds, the one that keeps its own."""
        if not seeds:
            return [self.config(overrides, values)]
        if _READS_THE_SEED.search(str(self.compose(overrides).own)):
            return [self.config(overrides, {**values, "seed": seed}) for seed in seeds]
        first = self.config(overrides, {**values, "seed": seeds[0]})
        return [with_values(first, {"seed": seed}) for seed in seeds]

    def with_values(self, overrides: Sequence[str], values: Mapping[str, Any]) -> DictConfig:
        """`values`, by dotted key, are set before interpolations such as `${seed}` are read."""
        own, whole, _ = self.compose(overrides)
        own = copy.deepcopy(own)
        for key, value in values.items():
            OmegaConf.update(own, key, value, merge=False, force_add=True)
        HydraConfig.instance().set_config(whole)
        return own

    def _parse(self, lines: list[str]) -> list[Override]:
        return self._parser.parse_overrides(lines)
