"""Finding a report's test file and claimed tables again, from wherever it is verified."""

import os
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from audit.common.errors import AuditError
from audit.common.files import file_sha256


def find_again(recorded: str, sha256: str | None, near: Sequence[Path]) -> Path:
    """The recorded path, or an end of it, from the working directory, or in or above the folders `near`.

    A file with the recorded hash is preferred. Failing one, any is taken, and the rerun shows that it differs.
    """
    parts = [part for part in PureWindowsPath(recorded).parts if part.strip("\\")]  # it splits at either slash
    ends = [Path(*parts[start:]) for start in range(len(parts))]
    folders = [Path(), *(above for folder in near for above in (folder, *folder.absolute().parents))]
    places = dict.fromkeys([Path(recorded), *(folder / end for end in ends for folder in folders)])
    found = [place for place in places if os.path.isfile(place)]  # noqa: PTH113 (Path.is_file raises in a closed folder)
    if not found:
        raise AuditError(f"The audit also read {recorded}, which is not to be found. Name its folder with --files.")
    return next((place for place in found if file_sha256(place) == sha256), found[0])
