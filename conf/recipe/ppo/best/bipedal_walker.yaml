env:
  num_envs: 16
  workers: auto
  action_repeat: 2  # without it, or with a wider network, the best walks score more but some fall
  wrappers:
    # Torque costs reward, so small torques need fine control.
    - {_target_: rlx.envs.wrappers.CurvedActions, powers: [2, 2, 2, 2]}
algorithm:
  rollout_steps: 256
  batch_size: 128
  lr: 6.0e-4
  lr_schedule: linear
  normalize_observations: true
  normalize_rewards: true
  log_std_init: -0.3
