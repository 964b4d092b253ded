"""The typesetting process. It loads WeasyPrint while its parent computes, and lays out while its parent draws.

It receives a layout, and then reports. It answers a report with the charts that it wants drawn, receives their
pictures, and sends the PDF; or it sends an error.
"""

import ctypes.util
import gc
import os
import shutil
import sys
import tempfile
import traceback
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import IO, Any

from audit.errors import AuditError
from audit.report import channel


class NoPangoError(AuditError):
    """Not a fault of the report, so its other formats are still written."""


_INSTALL_PANGO = (
    "Install it with `sudo apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0` (Debian, Ubuntu), "
    "`sudo dnf install pango` (Fedora) or `brew install pango` (macOS), or leave pdf out of --format."
)


def _listen(inbox: "SimpleQueue[bytes]", scratch: str) -> None:
    """The pipe closes when the parent ends, even by a kill; this process then ends too, whatever it is doing."""
    with suppress(EOFError, OSError):
        while True:
            inbox.put(channel.take(sys.stdin.buffer))
    _leave(scratch)


def _leave(scratch: str) -> None:
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)  # from either thread, and without the interpreter's slow teardown


def _serve(inbox: "SimpleQueue[bytes]", outbox: IO[bytes], scratch: str) -> None:
    def receive() -> Any:
        return channel.opened(inbox.get())

    def draw(charts: object) -> Any:
        channel.send(outbox, charts)
        return receive()

    if sys.platform == "linux":
        # WeasyPrint tries each library's Windows and macOS names first, and for every miss ctypes starts ldconfig,
        # gcc and ld. Its Linux names load without that search, which is half of the time that the import takes.
        ctypes.util.find_library = lambda name: None
    try:
        from audit.report.pdf import Press
    except OSError as error:
        raise NoPangoError(f"The PDF needs the Pango library, which did not load. {_INSTALL_PANGO}") from error
    tempfile.tempdir = scratch  # not before the import, which places the lasting cache of compiled templates
    press = Press(receive())
    if inbox.empty():
        press.warm_up()
    while True:
        report, record = receive()
        channel.send(outbox, press.typeset(report, record, draw))
        gc.collect()


def main() -> None:
    gc.disable()  # layout makes many objects and little garbage
    # WeasyPrint prints advice when Pango is missing, which must not land among the messages.
    outbox = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    scratch = sys.argv[1]
    inbox: SimpleQueue[bytes] = SimpleQueue()
    Thread(target=_listen, args=(inbox, scratch)).start()
    try:
        _serve(inbox, outbox, scratch)
    except AuditError as error:
        channel.send(outbox, error)
    except Exception:
        channel.send(outbox, RuntimeError(f"Typesetting failed:\n{traceback.format_exc()}"))
    finally:
        _leave(scratch)
