"""A digest of a whole record. It catches an edit, and not a forger, who can compute a new one."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, Self

from audit.records.base import Record


def digest_of(content: Mapping[str, Any]) -> str:
    """Whatever the order of its keys, and whether 1 is written as 1 or 1.0: tools that format JSON change both."""
    unsealed = json.dumps({key: value for key, value in content.items() if key != "seal"})
    return hashlib.sha256(json.dumps(json.loads(unsealed, parse_int=float), sort_keys=True).encode()).hexdigest()


class Sealed(Record):
    seal: str | None = None  # the SHA-256 of all the rest; the first release wrote none

    def sealed(self) -> Self:
        return self.model_copy(update={"seal": digest_of(json.loads(self.model_dump_json()))})
