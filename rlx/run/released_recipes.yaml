# What `recipe=best` and the envs' files supplied before runs recorded which keys their user gave.
# By family and env, newest first; `poem` adds to `ppo`. These are facts of the past: edit no value.
ppo:
  any:
    - {}
  acrobot:
    - {env: {num_envs: 8}, algorithm: {rollout_steps: 128, lr: 0.001, lr_schedule: linear,
      normalize_observations: true, normalize_rewards: true, gae_lambda: 0.94}}
  alien_ram:
    - {env: {kwargs: {obs_type: ram}, max_episode_steps: 10000, num_envs: 8},
      algorithm: {rollout_steps: 128, batch_size: 256, epochs: 4, lr: 0.001, lr_schedule: linear,
      normalize_observations: true, normalize_rewards: true, entropy_coef: 0.01, hidden: [128,
      128]}}
  asterix:
    - {env: {kwargs: {obs_type: grayscale}, max_episode_steps: 10000,
      wrappers: [{_target_: rlx.envs.wrappers.GreyFrames, size: 84},
      {_target_: gymnasium.wrappers.FrameStackObservation, stack_size: 4}], num_envs: 8},
      algorithm: {rollout_steps: 128, batch_size: 256, epochs: 4, lr: 0.00025, lr_schedule: linear,
      normalize_rewards: true, entropy_coef: 0.01, clip: 0.1, hidden: []}}
  bipedal_walker:
    - {env: {num_envs: 16, action_repeat: 2}, algorithm: {rollout_steps: 256, lr: 0.0006,
      lr_schedule: linear, normalize_observations: true, normalize_rewards: true,
      log_std_init: -0.7}}
  car_racing:
    - {env: {wrappers: [{_target_: rlx.envs.wrappers.NarrowActions, low: [-0.4, 0.1, 0.042],
      high: [0.4, 0.3, 0.08]}, {_target_: rlx.envs.wrappers.GreyFrames, size: 52},
      {_target_: gymnasium.wrappers.FrameStackObservation, stack_size: 3}], num_envs: 8,
      action_repeat: 4}, algorithm: {rollout_steps: 64, batch_size: 128, epochs: 4, lr: 0.0003,
      lr_schedule: linear, normalize_rewards: true, gamma: 0.98, gae_lambda: 0.93, action_init: [0,
      0.28, 0.046], log_std_init: -0.8, log_std_final: -1.8, hidden: []}}
    - {env: {wrappers: [{_target_: rlx.envs.wrappers.GreyFrames, size: 96},
      {_target_: gymnasium.wrappers.FrameStackObservation, stack_size: 4}]}}
  cartpole:
    - {env: {num_envs: 8}, algorithm: {rollout_steps: 128, lr: 0.001, lr_schedule: linear,
      gamma: 0.98, gae_lambda: 0.9}}
  enduro:
    - {env: {kwargs: {obs_type: grayscale}, max_episode_steps: 10000,
      wrappers: [{_target_: rlx.envs.wrappers.GreyFrames, size: 84},
      {_target_: gymnasium.wrappers.FrameStackObservation, stack_size: 4}], num_envs: 8},
      algorithm: {rollout_steps: 128, batch_size: 256, epochs: 4, lr: 0.00025, lr_schedule: linear,
      normalize_rewards: true, entropy_coef: 0.01, clip: 0.1, hidden: []}}
  frozen_lake:
    - {env: {kwargs: {map_name: 4x4, is_slippery: true}}}
  lunar_lander:
    - {env: {num_envs: 8, action_repeat: 4}, algorithm: {rollout_steps: 64, lr: 0.0007,
      lr_schedule: linear, normalize_observations: true, normalize_rewards: true, gamma: 0.995,
      gae_lambda: 0.85, log_std_init: -0.7, hidden: [128, 128], activation: relu}}
    - {env: {num_envs: 8, action_repeat: 2}, algorithm: {rollout_steps: 128, lr: 0.001,
      lr_schedule: linear, normalize_observations: true, normalize_rewards: true, gamma: 0.995,
      log_std_init: -0.5}}
  lunar_lander_fuel:
    - {env: {kwargs: {fuel: 600}, num_envs: 8, action_repeat: 4}, algorithm: {rollout_steps: 64,
      lr: 0.0007, lr_schedule: linear, normalize_observations: true, normalize_rewards: true,
      gamma: 0.995, gae_lambda: 0.85, log_std_init: -0.7, hidden: [128, 128], activation: relu}}
    - {env: {kwargs: {fuel: 600}, num_envs: 8, action_repeat: 2}, algorithm: {rollout_steps: 128,
      lr: 0.001, lr_schedule: linear, normalize_observations: true, normalize_rewards: true,
      gamma: 0.995, log_std_init: -0.5}}
  mountain_car:
    - {env: {num_envs: 8}, algorithm: {rollout_steps: 256, lr: 0.001, lr_schedule: linear,
      normalize_observations: true, normalize_rewards: true, gamma: 0.999, noise_correlation: 0.9}}
  pendulum:
    - {env: {num_envs: 8, action_repeat: 2}, algorithm: {rollout_steps: 64, epochs: 20, lr: 0.00033,
      lr_schedule: linear, normalize_observations: true, normalize_rewards: true, gamma: 0.9,
      gae_lambda: 0.83, clip: 0.23, log_std_init: 0.2, noise_correlation: 0.3}}
  space_invaders_ram:
    - {env: {kwargs: {obs_type: ram}, max_episode_steps: 10000, num_envs: 8},
      algorithm: {rollout_steps: 128, batch_size: 256, epochs: 4, lr: 0.001, lr_schedule: linear,
      normalize_observations: true, normalize_rewards: true, entropy_coef: 0.01, hidden: [128,
      128]}}
poem:
  any:
    - {algorithm: {diversity_limit: 0.02}}
    - {algorithm: {diversity_limit: null}}
  lunar_lander:
    - {algorithm: {diversity_limit: 0.02, delta: 0.006, sigma_min: 0.0003, sigma_max: 0.003}}
    - {algorithm: {diversity_limit: null, delta: 0.0015, sigma_min: 0.0003, sigma_max: 0.003}}
  lunar_lander_fuel:
    - {algorithm: {diversity_limit: 0.02, delta: 0.006, sigma_min: 0.0003, sigma_max: 0.003}}
    - {algorithm: {diversity_limit: null, delta: 0.0015, sigma_min: 0.0003, sigma_max: 0.003}}
ga:
  any:
    - {algorithm: {generations: 30, episodes: 3, shared_seeds: true, bias: true,
      mutation_scale: 0.3, mutation_decay: 0.97, regrow_scale: 0.5, shrink_fraction: 0.2}}
  acrobot:
    - {algorithm: {generations: 15, episodes: 2, shared_seeds: true, bias: true,
      mutation_scale: 0.3, mutation_decay: 0.97, regrow_scale: 0.5, shrink_fraction: 0.2}}
  alien_ram:
    - {env: {kwargs: {obs_type: ram}, max_episode_steps: 10000}, algorithm: {generations: 20,
      episodes: 1, shared_seeds: true, bias: true, mutation_scale: 0.1, mutation_decay: 0.97,
      regrow_scale: 0.5, shrink_fraction: 0.2, population: 30, holdout_episodes: 1,
      init_scale: 0.3}}
  asterix:
    - {env: {kwargs: {obs_type: grayscale}, max_episode_steps: 10000,
      wrappers: [{_target_: rlx.envs.wrappers.GreyFrames, size: 84},
      {_target_: gymnasium.wrappers.FrameStackObservation, stack_size: 4}]},
      algorithm: {generations: 30, episodes: 3, shared_seeds: true, bias: true, mutation_scale: 0.3,
      mutation_decay: 0.97, regrow_scale: 0.5, shrink_fraction: 0.2}}
  bipedal_walker:
    - {algorithm: {generations: 40, episodes: 1, shared_seeds: true, bias: true,
      mutation_scale: 0.1, mutation_decay: 0.97, regrow_scale: 0.5, shrink_fraction: 0.2,
      population: 50, holdout_episodes: 1, init_scale: 0.3}}
  car_racing:
    - {env: {wrappers: [{_target_: rlx.envs.wrappers.GreyFrames, size: 96},
      {_target_: gymnasium.wrappers.FrameStackObservation, stack_size: 4}]},
      algorithm: {generations: 30, episodes: 3, shared_seeds: true, bias: true, mutation_scale: 0.3,
      mutation_decay: 0.97, regrow_scale: 0.5, shrink_fraction: 0.2}}
  cartpole:
    - {algorithm: {generations: 15, episodes: 3, shared_seeds: true, bias: true,
      mutation_scale: 0.3, mutation_decay: 0.97, regrow_scale: 0.5, shrink_fraction: 0.2}}
  enduro:
    - {env: {kwargs: {obs_type: grayscale}, max_episode_steps: 10000,
      wrappers: [{_target_: rlx.envs.wrappers.GreyFrames, size: 84},
      {_target_: gymnasium.wrappers.FrameStackObservation, stack_size: 4}]},
      algorithm: {generations: 30, episodes: 3, shared_seeds: true, bias: true, mutation_scale: 0.3,
      mutation_decay: 0.97, regrow_scale: 0.5, shrink_fraction: 0.2}}
  frozen_lake:
    - {env: {kwargs: {map_name: 4x4, is_slippery: true}}, algorithm: {generations: 500,
      episodes: 100, shared_seeds: false, bias: false, mutation_scale: 0.5, mutation_decay: 0.995,
      regrow_scale: 0.5, shrink_fraction: 0.2}}
  lunar_lander:
    - {algorithm: {generations: 30, episodes: 2, shared_seeds: true, bias: true,
      mutation_scale: 0.15, mutation_decay: 0.97, regrow_scale: 0.5, shrink_fraction: 0.2,
      init_scale: 0.5}}
  lunar_lander_fuel:
    - {env: {kwargs: {fuel: 600}}, algorithm: {generations: 30, episodes: 2, shared_seeds: true,
      bias: true, mutation_scale: 0.15, mutation_decay: 0.97, regrow_scale: 0.5,
      shrink_fraction: 0.2, init_scale: 0.5}}
  mountain_car:
    - {algorithm: {generations: 15, episodes: 1, shared_seeds: true, bias: true,
      mutation_scale: 0.3, mutation_decay: 0.97, regrow_scale: 0.5, shrink_fraction: 0.2}}
  pendulum:
    - {algorithm: {generations: 50, episodes: 3, shared_seeds: true, bias: true,
      mutation_scale: 0.2, mutation_decay: 0.97, regrow_scale: 0.5, shrink_fraction: 0.2,
      init_scale: 0.5}}
  space_invaders_ram:
    - {env: {kwargs: {obs_type: ram}, max_episode_steps: 10000}, algorithm: {generations: 20,
      episodes: 1, shared_seeds: true, bias: true, mutation_scale: 0.1, mutation_decay: 0.97,
      regrow_scale: 0.5, shrink_fraction: 0.2, population: 30, holdout_episodes: 1,
      init_scale: 0.3}}
