"""One bar for a whole sweep."""

import sys
from pathlib import Path

from tqdm import tqdm

from rlx.sweeps.jobs import Status


class Progress:
    """Counts runs, and shares of those under way. The time left assumes runs of equal length."""

    def __init__(self, total: int, done: int = 0) -> None:
        self._total = total
        self._shares: dict[Path, float] = {}
        self._bar = tqdm(
            total=total,
            initial=done,
            bar_format="{percentage:3.0f}%|{bar}| {n:.1f} of {total} runs, {remaining} left",
            mininterval=0.2 if sys.stderr.isatty() else 30,
            maxinterval=3600,
            miniters=0,
            smoothing=0,
        )

    def follow(self, folder: Path, status: Status) -> None:
        if status.state == "finished" or status.has_failed:
            self.complete(folder)
        elif status.share:
            if folder not in self._shares:
                self._bar.initial += status.resumed_share  # work done earlier is not speed
            self._advance(folder, status.share)

    def complete(self, folder: Path) -> None:
        self._advance(folder, 1.0)

    def say(self, line: str) -> None:
        if sys.stderr.isatty():
            self._bar.write(line)  # redraws the bar below it
        else:
            print(line, flush=True)

    def close(self) -> None:
        self._bar.close()

    def _advance(self, folder: Path, share: float) -> None:
        gain = max(0.0, share - self._shares.get(folder, 0.0))
        self._shares[folder] = self._shares.get(folder, 0.0) + gain
        self._bar.update(min(gain, self._total - self._bar.n))
