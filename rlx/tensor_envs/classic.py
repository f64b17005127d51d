"""Gymnasium's classic control tasks in float32. A seed gives the same first state as there."""

import math
from typing import Any, override

import numpy as np
import torch
from torch import Tensor

from rlx.tensor_envs.base import TensorEnv, Transition

GRAVITY = 9.8


class CartPole(TensorEnv):
    """The state is the cart's position and speed, then the pole's angle and spin."""

    FORCE, MASS, POLE_MASS, HALF_LENGTH, SECONDS = 10.0, 1.1, 0.1, 0.5, 0.02
    LEVER = POLE_MASS * HALF_LENGTH / MASS

    def __init__(self) -> None:
        # In eager code, a Python number costs more than the arithmetic.
        self.left, self.right, self.gravity, self.inertia = torch.tensor(
            [-self.FORCE / self.MASS, self.FORCE / self.MASS, GRAVITY, 4 / 3 * self.HALF_LENGTH]
        )
        self.bounds = torch.tensor([2.4, math.inf, math.radians(12), math.inf])

    @override
    def first_states(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return rng.uniform(-0.05, 0.05, (count, 4))

    @override
    def transition(self, states: Tensor, actions: Tensor, noise: Any) -> Transition:
        _, speed, angle, spin = states.unbind(1)
        sin, cos = angle.sin(), angle.cos()
        push = torch.where(actions.bool(), self.right, self.left)
        push = push.addcmul(spin * spin, sin, value=self.LEVER)
        inertia = self.inertia.addcmul(cos, cos, value=-self.LEVER)
        turning = (self.gravity * sin).addcmul(cos, push, value=-1) / inertia
        moving = push.addcmul(turning, cos, value=-self.LEVER)
        states = states.add(torch.stack([speed, moving, spin, turning], 1), alpha=self.SECONDS)
        return states, torch.ones_like(speed), (states.abs() > self.bounds).any(1)


class Pendulum(TensorEnv):
    """The state is the angle from upright, and the spin."""

    SECONDS = 0.05

    @override
    def first_states(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return rng.uniform([-math.pi, -1], [math.pi, 1], (count, 2))

    @override
    def transition(self, states: Tensor, actions: Tensor, noise: Any) -> Transition:
        (angle, spin), torque = states.unbind(1), actions[:, 0].clamp(-2, 2)
        cost = angle**2 + 0.1 * spin**2 + 0.001 * torque**2
        spin = (spin + (15 * angle.sin() + 3 * torque) * self.SECONDS).clamp(-8, 8)
        states = torch.stack([_wrapped(angle + spin * self.SECONDS), spin], 1)
        return states, -cost, torch.zeros_like(cost, dtype=torch.bool)

    @override
    def observe(self, states: Tensor) -> Tensor:
        angle, spin = states.unbind(1)
        return torch.stack([angle.cos(), angle.sin(), spin], 1)


class MountainCarContinuous(TensorEnv):
    """The state is the position and the speed."""

    WALL, END, GOAL, TOP_SPEED = -1.2, 0.6, 0.45, 0.07

    @override
    def first_states(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return np.stack([rng.uniform(-0.6, -0.4, count), np.zeros(count)], 1)

    @override
    def transition(self, states: Tensor, actions: Tensor, noise: Any) -> Transition:
        (position, speed), force = states.unbind(1), actions[:, 0]
        speed = speed + (0.0015 * force.clamp(-1, 1) - 0.0025 * (3 * position).cos())
        speed = speed.clamp(-self.TOP_SPEED, self.TOP_SPEED)
        position = (position + speed).clamp(self.WALL, self.END)
        speed = torch.where(position <= self.WALL, speed.clamp(min=0), speed)
        arrived = (position >= self.GOAL) & (speed >= 0)
        return torch.stack([position, speed], 1), 100 * arrived - 0.1 * force**2, arrived


class Acrobot(TensorEnv):
    """The state is the angles at the shoulder and the elbow, then their spins.

    Both links have unit mass, length and inertia, which the constants below have absorbed.
    """

    SECONDS = 0.2

    @override
    def first_states(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return rng.uniform(-0.1, 0.1, (count, 4))

    @override
    def transition(self, states: Tensor, actions: Tensor, noise: Any) -> Transition:
        # One step of the classic Runge–Kutta method.
        slopes = [self._slope(states, actions - 1)]
        for share in (0.5, 0.5, 1):
            slopes.append(self._slope(states + share * self.SECONDS * slopes[-1], actions - 1))
        states = states + self.SECONDS / 6 * (slopes[0] + 2 * (slopes[1] + slopes[2]) + slopes[3])
        shoulder, elbow, upper, lower = states.unbind(1)
        is_up = shoulder.cos() + (shoulder + elbow).cos() < -1
        spins = upper.clamp(-4 * math.pi, 4 * math.pi), lower.clamp(-9 * math.pi, 9 * math.pi)
        states = torch.stack([_wrapped(shoulder), _wrapped(elbow), *spins], 1)
        return states, is_up.float() - 1, is_up

    @override
    def observe(self, states: Tensor) -> Tensor:
        shoulder, elbow, *spins = states.unbind(1)
        return torch.stack([shoulder.cos(), shoulder.sin(), elbow.cos(), elbow.sin(), *spins], 1)

    @staticmethod
    def _slope(states: Tensor, torque: Tensor) -> Tensor:
        shoulder, elbow, upper, lower = states.unbind(1)
        sin, cos = elbow.sin(), elbow.cos()
        inertia, coupling = 3.5 + cos, 1.25 + 0.5 * cos
        on_elbow = 0.5 * GRAVITY * (shoulder + elbow).sin()
        on_shoulder = on_elbow + 1.5 * GRAVITY * shoulder.sin() - sin * lower * (lower / 2 + upper)
        net = torque + coupling / inertia * on_shoulder - 0.5 * sin * upper**2 - on_elbow
        at_elbow = net / (1.25 - coupling**2 / inertia)
        at_shoulder = -(coupling * at_elbow + on_shoulder) / inertia
        return torch.stack([upper, lower, at_shoulder, at_elbow], 1)


def _wrapped(angle: Tensor) -> Tensor:
    return angle - math.tau * (angle / math.tau).round()
