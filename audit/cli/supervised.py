"""The command as a job of a batch. It ends when its input closes, as that does when the batch ends in any way."""

import os
from threading import Thread

from audit.cli import main


def _end_with_the_batch() -> None:
    os.read(0, 1)
    os._exit(143)


if __name__ == "__main__":
    Thread(target=_end_with_the_batch, daemon=True).start()
    main()
