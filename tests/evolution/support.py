from rlx.config import RunConfig


def own_env(name, **kwargs):
    return {"id": f"tests.evolution.envs:rlx_test/GA{name}-v0", "kwargs": kwargs}


def wrapped(env, name):
    return env | {"wrappers": [{"_target_": f"tests.evolution.envs.{name}"}]}


LAKE = {"id": "FrozenLake-v1"}
CARTPOLE = {"id": "CartPole-v1", "max_episode_steps": 40}
BOTH_MODIFICATIONS = {
    "initializer": "sparse",
    "crossover": "directed",
    "mutation": "live",
    "breeding": "multi_step",
}


def small_run(env, run=None, **algorithm):
    small = {"population": 10, "generations": 3, "episodes": 2, "elite_fraction": 0.2}
    learner = {"learner": "rlx.evolution.loop.GeneticAlgorithm"}
    values = {"env": env, "algorithm": learner | small | algorithm, "eval": {"episodes": 2}}
    values["backend"] = "eager"
    return RunConfig.parse(values | (run or {}))
