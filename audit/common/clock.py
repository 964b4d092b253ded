"""The time that a report states, and the day on which waivers are judged."""

import os
from datetime import UTC, date, datetime

from audit.common.errors import AuditError


def now() -> datetime:
    """The time that a report states. SOURCE_DATE_EPOCH fixes it, for reproducible documents."""
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        return datetime.fromtimestamp(int(epoch), UTC) if epoch else datetime.now(UTC).replace(microsecond=0)
    except ValueError, OverflowError, OSError:
        raise AuditError(f"SOURCE_DATE_EPOCH is '{epoch}', but must be whole seconds since 1970.") from None


def timestamp() -> str:
    return now().isoformat().replace("+00:00", "Z")


def today() -> date:
    """The day on which waivers are judged. No setting moves it."""
    return datetime.now(UTC).date()
