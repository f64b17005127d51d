from contextlib import ExitStack, closing

import pytest

from rlx.evolution.loop import GeneticAlgorithm
from tests.evolution.support import small_run


@pytest.fixture
def learner_on():
    with ExitStack() as stack:
        yield lambda *arguments, **settings: stack.enter_context(
            closing(GeneticAlgorithm(small_run(*arguments, **settings)))
        )
