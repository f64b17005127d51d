"""What POEM, KL-penalty PPO and CPPO cost beside rlx's own PPO, with textbook settings."""

from collections.abc import Iterator
from statistics import median

from rlx.config import CPPOConfig, EnvConfig, KLPPOConfig, POEMConfig, PPOConfig
from scripts.bench.timing import Row, rlx_rate

LANDER = EnvConfig(id="LunarLanderContinuous-v3")
TARGETS = {POEMConfig: "at least 0.7", KLPPOConfig: "", CPPOConfig: "at least 0.9"}
ROUNDS = 7
STEPS = 16_384


def measure() -> Iterator[Row]:
    rounds = [
        {config: rlx_rate(LANDER, config(), STEPS, seed) for config in (PPOConfig, *TARGETS)}
        for seed in range(ROUNDS)
    ]
    for config, target in TARGETS.items():
        share = median(rates[config] / rates[PPOConfig] for rates in rounds)
        yield f"{config().name}'s share of PPO's steps/s on the lander", share, target
