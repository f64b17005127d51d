"""What POEM, KL-penalty PPO and CPPO cost beside rlx's own PPO, with textbook settings."""

from collections.abc import Iterator
from statistics import median

from rlx.config import CPPOConfig, EnvConfig, KLPPOConfig, POEMConfig, PPOConfig
from scripts.bench.timing import Row, rlx_rate

LANDER = EnvConfig(id="LunarLanderContinuous-v3")
CARTPOLE = EnvConfig(id="CartPole-v1", simulator="tensor")  # where POEM mutates often
CASES = [
    (LANDER, 16_384, {POEMConfig: "at least 0.7", KLPPOConfig: "", CPPOConfig: "at least 0.9"}),
    (CARTPOLE, 100_000, {POEMConfig: "at least 0.4"}),
]
ROUNDS = 5


def measure() -> Iterator[Row]:
    for env, steps, targets in CASES:
        rounds = [
            {config: rlx_rate(env, config(), steps, seed) for config in (PPOConfig, *targets)}
            for seed in range(ROUNDS)
        ]
        for config, target in targets.items():
            share = median(rates[config] / rates[PPOConfig] for rates in rounds)
            yield f"{config().name}'s share of PPO's steps/s on {env.name}", share, target
