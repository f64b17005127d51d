"""Reads the user's own YAML files, without the silent surprises of Hydra's reader."""

import itertools
from importlib import resources
from pathlib import Path
from typing import Any

import yaml
from hydra._internal.core_plugins import file_config_source
from hydra._internal.sources_registry import SourcesRegistry
from hydra.plugins.config_source import ConfigResult
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rlx.errors import RlxError
from rlx.redaction import passwords_as_variables
from rlx.sweeps import options


class FileConfigSource(file_config_source.FileConfigSource):
    """Named as Hydra's own, which the registry then leaves out without complaint."""

    def __init__(self, provider: str, path: str) -> None:
        super().__init__(provider, path)
        if provider != "main":
            _refuse_built_in_names(Path(self.path))

    def load_config(self, config_path: str) -> ConfigResult:
        path = Path(self.path, self._normalize_file_name(config_path))
        try:
            text = path.read_text("utf-8-sig")
            config = OmegaConf.create(passwords_as_variables(text))
            # Hydra would miss a `# @package` that follows a byte-order mark, `---` or a comment.
            lines = (line.strip() for line in text.splitlines())
            comments = itertools.takewhile(lambda line: line[:1] in "#%-", lines)
            header = self._get_header_dict("\n".join(c for c in comments if _is_package(c)))
        except UnicodeDecodeError:
            raise RlxError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
        except yaml.MarkedYAMLError as error:
            line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
            raise RlxError(f"{path}{line}: this is not valid YAML: {error.problem}") from None
        except (yaml.YAMLError, OmegaConfBaseException, ValueError) as error:
            raise RlxError(f"{path}: {str(error).splitlines()[0]}") from None
        except AssertionError:  # OmegaConf's answer to a file that holds one number
            raise RlxError(f"{path} must hold `key: value` lines.") from None
        if not isinstance(config, DictConfig):
            raise RlxError(f"{path} must hold `key: value` lines.")
        if header["package"] == "_global_" and config_path.startswith("experiment/"):
            _choose_groups(config)
        _provide_options(config)
        _nest_dotted_keys(config)
        return ConfigResult(self.provider, f"file://{self.path}", config, header)


def register() -> None:
    SourcesRegistry.instance().types["file"] = FileConfigSource


def _is_package(comment: str) -> bool:
    return comment.lstrip("# ").startswith("@package")


def _choose_groups(config: DictConfig) -> None:
    """`env: acrobot` means `override /env: acrobot`, as it does on the command line."""
    for group, option in config.items_ex(resolve=False):
        if group in options.GROUPS and isinstance(option, str) and "${" not in option:
            del config[group]
            config.setdefault("defaults", [])
            config.defaults.append({f"override /{group}": option})


def _provide_options(config: DictConfig) -> None:
    for entry in config.get("defaults") or ():
        pairs = entry.items_ex(resolve=False) if isinstance(entry, DictConfig) else ()
        for key, option in pairs:
            if isinstance(option, str):
                entry[key] = options.provide(str(key).split()[-1].lstrip("/"), option)


def _nest_dotted_keys(config: DictConfig) -> None:
    """Hydra would take `algorithm.lr` for one key, with a dot in its name."""
    raw: Any = OmegaConf.to_container(config)
    for key, value in raw.items():
        if "." in str(key) and not isinstance(key, float):
            del config[key]
            OmegaConf.update(config, key, value)


def _refuse_built_in_names(folder: Path) -> None:
    built_in = Path(str(resources.files("rlx.conf")))
    for path in built_in.rglob("*.yaml"):
        twin = folder / path.relative_to(built_in)
        if twin.is_file() and not twin.samefile(path):
            raise RlxError(
                f"{twin} has the name of a built-in config, which Hydra would use in its place. "
                "Rename it."
            )
