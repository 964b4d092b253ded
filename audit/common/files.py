"""Writing a file whole or not at all, and hashing one."""

import hashlib
import os
import secrets
from pathlib import Path

from audit.common.errors import AuditError


def write_whole(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise AuditError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        if partial.exists():
            partial.unlink()


def parts_of(path: Path) -> list[Path]:
    """The file, or the files of a folder. Writers keep their own in names that start with . or _."""
    if not path.is_dir():
        return [path]
    parts: list[Path] = []
    for folder, folders, names in path.walk():
        folders[:] = [name for name in folders if not name.startswith((".", "_")) or "=" in name]
        parts += [folder / name for name in names if not name.startswith((".", "_"))]
    return sorted(parts)


def file_sha256(path: Path) -> str:
    """Of a folder, it covers each part's name and content."""
    if path.is_dir():
        listing = [(part.relative_to(path).as_posix(), file_sha256(part)) for part in parts_of(path)]
        return hashlib.sha256(ascii(listing).encode()).hexdigest()
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise AuditError(f"Cannot read {path}: {error.strerror}.") from error
