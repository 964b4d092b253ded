"""Messages between a process and the one that it started."""

import pickle
from typing import IO, Any


def send(pipe: IO[bytes], message: object) -> None:
    # Wrapped twice, so that a thread can take a message off the pipe without importing what is in it.
    pickle.dump(pickle.dumps(message), pipe)
    pipe.flush()


def take(pipe: IO[bytes]) -> bytes:
    """The next message, unopened. Raises EOFError once the other side has gone."""
    try:
        return bytes(pickle.load(pipe))
    except pickle.UnpicklingError as error:
        raise EOFError from error


def opened(message: bytes) -> Any:
    return pickle.loads(message)
