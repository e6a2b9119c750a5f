"""The progress bar."""

import sys
import threading
from typing import Any

from tqdm import tqdm

# tqdm's own lock is a semaphore for several processes, which leaks when one of them is killed.
tqdm.set_lock(threading.RLock())


def progress_bar(unit: str, wanted: bool, total: int | None = None) -> tqdm[Any]:
    """It shows only on a terminal."""
    return tqdm(total=total, unit=f" {unit}", leave=False, disable=not (wanted and sys.stderr.isatty()))
