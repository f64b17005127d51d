"""Objects that step envs in processes of their own. Run as a module, this is such a process.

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
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from typing import IO, Any

import gymnasium as gym
from gymnasium.vector.utils import CloudpickleWrapper

from rlx.config import EnvConfig
from rlx.errors import RlxError, TrainingError, traceback_text
from rlx.memory import require_memory

BYTES_EACH = 300 * 2**20  # an interpreter that has imported torch
SECONDS_TO_CLOSE = 2

# Ctrl-C and a scheduler's signals may reach every process. They are for the run, which needs its
# workers' answers in order to save.
FOR_THE_RUN = {signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2}


def start_shares[Share](
    env: EnvConfig, kind: Callable[..., Share], arguments: Sequence[Sequence[Any]]
) -> tuple[Share, list[Worker]]:
    """Builds `kind(env, *each)` at the same time: the first here, each other in a worker."""
    own, *others = arguments
    require_memory(len(others) * BYTES_EACH, f"env.workers={env.workers}", "Use fewer workers.")
    # An env that a script or a notebook registered is unknown to a new interpreter.
    spec = CloudpickleWrapper(gym.registry.get(env.id))  # type: ignore[arg-type]
    with ExitStack() as unless_all_start:
        workers = [unless_all_start.enter_context(closing(Worker())) for _ in others]
        for worker, theirs in zip(workers, others, strict=True):
            worker.send(spec, kind, env, *theirs)
        share = kind(env, *own)
        for worker in workers:
            worker.receive()
        unless_all_start.pop_all()
    return share, workers


class Worker:
    """`send` a method's name and its arguments, and then `receive` what it returned."""

    def __init__(self) -> None:
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, FOR_THE_RUN)  # until `_serve` is ready
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                start_new_session=True,
            )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout

    def send(self, *request: Any) -> None:
        with suppress(BrokenPipeError):  # `receive` reports the death
            _send(self._requests, pickle.dumps(request))

    def receive(self) -> Any:
        try:
            reply = pickle.load(self._replies)
        except EOFError, pickle.UnpicklingError:
            raise TrainingError(
                f"A worker process died with exit code {self._process.wait()}. "
                "With env.workers=1 the env runs in the main process."
            ) from None
        if isinstance(reply, Exception):
            raise reply
        return reply

    def close(self) -> None:
        """Let it close its envs, which may have started programs, unless it is stuck."""
        with suppress(OSError, subprocess.TimeoutExpired):
            self.send()
            self._process.wait(SECONDS_TO_CLOSE)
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
    for number in FOR_THE_RUN:
        signal.signal(number, lambda *_: None)  # SIG_IGN would pass to what an env starts
    signal.pthread_sigmask(signal.SIG_UNBLOCK, FOR_THE_RUN)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what an env prints must not land among the replies
    requests: queue.SimpleQueue = queue.SimpleQueue()
    pipe = os.fdopen(os.dup(0), "rb")
    threading.Thread(target=_listen, args=(pipe, requests), daemon=True).start()
    held = None
    while True:
        reply: Any = None
        try:
            request = pickle.loads(requests.get())
            if not request:
                break
            if held is None:
                spec, kind, *arguments = request
                if spec.fn is not None:
                    gym.registry[spec.fn.id] = spec.fn
                held = kind(*arguments)
            else:
                reply = getattr(held, request[0])(*request[1:])
        except RlxError as error:
            reply = error
        except Exception:  # of any class, which the parent may not be able to unpickle
            reply = RuntimeError(f"In a worker process:\n{traceback_text()}")
        with suppress(BrokenPipeError):
            _send(replies, reply)
    try:
        if held is not None:
            held.close()
    finally:
        os._exit(0)  # an ordinary exit would wait for the listener's pipe


if __name__ == "__main__":
    _serve()
