"""Training to the end, or to a share of the budget."""

import pytest

import rlx
from rlx.errors import Interrupted
from scripts.kills import outcome


def train(run, folder):
    return rlx.train(run, folder, quiet=True)


def finish(run, folder):
    train(run, folder)
    return outcome(folder)


def stop_at(share, run, folder):
    with pytest.raises(Interrupted):
        rlx.train(run, folder, True, lambda _, spent: spent >= share)
