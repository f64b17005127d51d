"""A `Player` in a process of its own. Run as a module, this is that process.

It is a new interpreter, not a fork, so it holds no copy of the run folder's lock. Unlike
`multiprocessing`, it does not run the user's script again, and it can start inside any worker.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import traceback
from contextlib import suppress
from typing import IO, Any

import gymnasium as gym
from gymnasium.vector.utils import CloudpickleWrapper

from rlx.config import EnvConfig
from rlx.errors import RlxError, TrainingError

BYTES_EACH = 300 * 2**20  # an interpreter that has imported torch


class Worker:
    """Answers the first `send`, from `introduce`, with None and each later one with `Played`."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,  # Ctrl-C is for the run, which still needs this generation
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout

    def introduce(self, env: EnvConfig, *arguments: Any) -> None:
        """Send the arguments of `Player`."""
        # An env that a script or a notebook registered is unknown to a new interpreter.
        self.send(CloudpickleWrapper(gym.registry.get(env.id)), env, *arguments)  # type: ignore[arg-type]

    def send(self, *request: Any) -> None:
        with suppress(BrokenPipeError):  # `receive` reports the death
            _send(self._requests, pickle.dumps(request))

    def receive(self) -> Any:
        try:
            reply = pickle.load(self._replies)
        except (EOFError, pickle.UnpicklingError):
            raise TrainingError(
                f"A worker process died with exit code {self._process.wait()}. "
                "With env.workers=1 the env runs in the main process."
            ) from None
        if isinstance(reply, Exception):
            raise reply
        return reply

    def close(self) -> None:
        with suppress(OSError):
            self._requests.close()
        self._process.kill()
        self._process.wait()
        self._replies.close()


def _send(pipe: IO[bytes], message: Any) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _listen(pipe: IO[bytes], requests: queue.SimpleQueue) -> None:
    """The pipe ends when the parent does, however that died and whatever this process is at."""
    try:
        while True:
            requests.put(pickle.load(pipe))
    finally:
        os._exit(0)


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what an env prints must not land among the replies
    requests: queue.SimpleQueue = queue.SimpleQueue()
    pipe = os.fdopen(os.dup(0), "rb")
    threading.Thread(target=_listen, args=(pipe, requests), daemon=True).start()
    from rlx.evolution.player import Player  # torch is slow to import: listen first

    player = None
    while True:
        reply: Any = None
        try:
            request = pickle.loads(requests.get())
            if player is None:
                spec, *arguments = request
                if spec.fn is not None:
                    gym.registry[spec.fn.id] = spec.fn
                player = Player(*arguments)
            else:
                reply = player.play(*request)
        except RlxError as error:
            reply = error
        except Exception:  # of any class, which the parent may not be able to unpickle
            reply = RuntimeError(f"In a worker process:\n{traceback.format_exc()}")
        with suppress(BrokenPipeError):
            _send(replies, reply)


if __name__ == "__main__":
    _serve()
