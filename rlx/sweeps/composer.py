"""Turns a sweep's command line into checked configs."""

import copy
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from omegaconf import DictConfig, OmegaConf

from rlx import records
from rlx.config import RunConfig
from rlx.errors import RlxError
from rlx.sweeps.resolving import plain, run_config


class Composer:
    """`overrides` holds, by key, the files' `params`, then their seeds, then the command line."""

    def __init__(self, loader: ConfigLoader, master: DictConfig, arguments: list[str]) -> None:
        self.loader, self.master = loader, master
        self.folder = Path(master.hydra.sweep.dir)
        self._parser = OverridesParser.create(config_loader=loader)
        self._composed: dict[tuple[str, ...], tuple[DictConfig, DictConfig]] = {}
        sweeper = plain(master.hydra.sweeper)
        params = records.flatten(sweeper["params"] or {})
        if sweeper["seeds"] is not None:
            params["seed"] = sweeper["seeds"]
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
        return self.parse([f"{k}={'null' if v is None else v}" for k, v in params.items()])

    def value_of(self, text: str) -> Any:
        return self._parse([f"key={text}"])[0].value()

    def is_group(self, key: str) -> bool:
        return "." not in key and key in self.loader.list_groups("")

    def compose(self, overrides: Sequence[str]) -> tuple[DictConfig, DictConfig]:
        """The job's own config, and Hydra's. Composing is slow, so each is composed once."""
        key = tuple(overrides)
        if key not in self._composed:
            whole = self.loader.load_sweep_config(self.master, list(overrides))
            own = OmegaConf.masked_copy(whole, [str(name) for name in whole if name != "hydra"])
            self._composed[key] = own, whole
        return self._composed[key]

    def config(self, overrides: Sequence[str], values: Mapping[str, Any]) -> RunConfig:
        own = self.with_values(overrides, values)
        if OmegaConf.select(own, "env.workers", throw_on_resolution_failure=False) == "auto":
            own.env.workers = 1  # the sweep's jobs fill the cores
        return run_config(own)

    def with_values(self, overrides: Sequence[str], values: Mapping[str, Any]) -> DictConfig:
        """`values`, by dotted key, are set before interpolations such as `${seed}` are read."""
        own, whole = self.compose(overrides)
        own = copy.deepcopy(own)
        for key, value in values.items():
            OmegaConf.update(own, key, value, merge=False, force_add=True)
        HydraConfig.instance().set_config(whole)
        return own

    def _parse(self, lines: list[str]) -> list[Override]:
        return self._parser.parse_overrides(lines)
