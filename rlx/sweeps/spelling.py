"""Finds the key that a mistaken one was meant to be."""

from collections.abc import Collection

from rlx import records
from rlx.config import RunConfig
from rlx.config.env import EnvConfig
from rlx.config.run import BUILT_IN_ALGORITHMS
from rlx.errors import suggestion
from rlx.sweeps.options import defaults_of
from rlx.sweeps.settings import SweepSettings
from rlx.sweeps.tuning.settings import TuningConfig

# As Stable-Baselines3, RL Zoo and CleanRL name them.
_OTHER_NAMES = {
    "algorithm.lr": "learning_rate",
    "algorithm.lr_schedule": "anneal_lr",
    "algorithm.rollout_steps": "n_steps num_steps",
    "algorithm.batch_size": "minibatch_size num_minibatches",
    "algorithm.epochs": "n_epochs update_epochs",
    "algorithm.clip": "clip_range clip_coef",
    "algorithm.value_clip": "clip_range_vf clip_vloss",
    "algorithm.stop_kl": "target_kl",
    "algorithm.entropy_coef": "ent_coef",
    "algorithm.value_coef": "vf_coef",
    "algorithm.normalize_advantages": "norm_adv",
    "algorithm.hidden": "net_arch",
    "env.num_envs": "n_envs",
    "env.id": "env_id",
    "steps": "total_timesteps n_timesteps",
}


def built_in_keys() -> list[str]:
    algorithms = {key: None for settings in BUILT_IN_ALGORITHMS for key in settings.model_fields}
    groups = {"env": dict.fromkeys(EnvConfig.model_fields), "algorithm": algorithms}
    groups["tuning"] = dict.fromkeys(TuningConfig.model_fields)
    groups["hydra.sweeper"] = dict.fromkeys(SweepSettings.model_fields)
    return list(records.flatten(defaults_of(RunConfig) | groups))


def unknown_key(key: str, known: Collection[str]) -> str:
    name = key.rpartition(".")[2]
    meant = [ours for ours, theirs in _OTHER_NAMES.items() if name in theirs.split()]
    meant += [other for other in known if other != key and other.rpartition(".")[2] == name]
    hint = f" Did you mean '{meant[0]}'?" if meant else suggestion(key, known)
    return f"Unknown key '{key}'.{hint}"
