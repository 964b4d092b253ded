"""Finding a report's test file and claimed tables again, from wherever it is verified."""

import glob
import os
from collections.abc import Sequence
from itertools import chain
from pathlib import Path, PureWindowsPath

from audit.common.errors import AuditError
from audit.common.files import file_sha256

_DEPTH = 3


def find_again(recorded: str, sha256: str | None, near: Sequence[Path]) -> Path:
    """The recorded path, or an end of it, in, above or a little below the working directory and the folders `near`.

    A file with the recorded hash is preferred. Failing one, any is taken, and the rerun shows that it differs.
    """
    parts = [part for part in PureWindowsPath(recorded).parts if part.strip("\\")]  # it splits at either slash
    ends = [Path(*parts[start:]) for start in range(len(parts))]
    folders = [Path(), *(above for folder in near for above in (folder, *folder.absolute().parents))]
    places = dict.fromkeys([Path(recorded), *(folder / end for end in ends for folder in folders)])
    below = (
        place
        for depth in range(1, _DEPTH + 1)
        for folder in (Path(), *near)
        for place in folder.glob("*/" * depth + glob.escape(parts[-1]))
    )
    first = None
    for place in filter(os.path.exists, chain(places, below)):
        if file_sha256(place) == sha256:
            return place
        first = first or place
    if first is None:
        raise AuditError(f"The audit also read {recorded}, which is not to be found. Name its folder with --files.")
    return first
