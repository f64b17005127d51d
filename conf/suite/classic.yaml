envs: [cartpole, acrobot, mountain_car, pendulum]
