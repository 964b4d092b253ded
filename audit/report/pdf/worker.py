"""The typesetting process. It loads WeasyPrint while its parent computes and draws.

It receives a layout, and then reports, each followed by its pictures. It answers each with the PDF, or with an error.
"""

import gc
import os
import shutil
import sys
import tempfile
import traceback
from contextlib import suppress
from functools import cache
from queue import SimpleQueue
from threading import Thread
from typing import IO, Any

from audit.common.errors import AuditError
from audit.report.pdf import channel


class NoPangoError(AuditError):
    """Not a fault of the report, so its other formats are still written."""


_INSTALL_PANGO = (
    "Install it with `sudo apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0` (Debian, Ubuntu), "
    "`sudo dnf install pango` (Fedora) or `brew install pango` (macOS), or leave pdf out of --format."
)


def _listen(inbox: SimpleQueue[bytes], scratch: str) -> None:
    """The pipe closes when the parent ends, even by a kill; this process then ends too, whatever it is doing."""
    with suppress(EOFError, OSError):
        while True:
            inbox.put(channel.take(sys.stdin.buffer))
    _leave(scratch)


def _leave(scratch: str) -> None:
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)  # from either thread, and without the interpreter's slow teardown


def _serve(inbox: SimpleQueue[bytes], outbox: IO[bytes], scratch: str) -> None:
    def receive() -> Any:
        return channel.opened(inbox.get())

    try:
        from audit.report.pdf.pages import PdfWriter
    except OSError as error:
        raise NoPangoError(f"The PDF needs the Pango library, which did not load. {_INSTALL_PANGO}") from error
    tempfile.tempdir = scratch  # not before the import, which places the lasting cache of compiled templates
    writer = PdfWriter(receive())
    if inbox.empty():
        writer.warm_up()
    while True:
        report, record = receive()
        pictures = cache(receive)
        answer = writer.typeset(report, record, pictures)
        pictures()  # they are sent even if there are none
        channel.send(outbox, answer)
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
