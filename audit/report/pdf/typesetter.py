"""The parent's side of the typesetting process."""

import os
import subprocess
import sys
from contextlib import suppress
from tempfile import TemporaryDirectory

from audit.report.pdf import channel
lazy from audit.records.plan import Layout
lazy from audit.records.report import Report


class Typesetter:
    """A plain subprocess: multiprocessing would rerun an unguarded script, and refuses to start within a pool."""

    def __init__(self) -> None:
        # WeasyPrint copies fonts to temporary files, and a process that is killed cannot remove them.
        self._scratch = TemporaryDirectory(prefix="audit-", ignore_cleanup_errors=True)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", "from audit.report.pdf.worker import main; main()", self._scratch.name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )

    def prepare(self, layout: Layout) -> None:
        self._send(Layout(detail=layout.detail, paper=layout.paper, templates=layout.templates))

    def begin(self, report: Report, record: bytes) -> None:
        self._send((report, record))

    def illustrate(self, pictures: dict[str, bytes]) -> None:
        """The text is styled while these are drawn."""
        self._send(pictures)

    def finish(self) -> tuple[bytes, str]:
        """The PDF, and a notice of any missing font."""
        assert self._process.stdout
        try:
            answer: tuple[bytes, str] | Exception = channel.opened(channel.take(self._process.stdout))
        except EOFError:
            if self._process.wait() == -9:  # as the system ends a process when memory runs out
                raise MemoryError from None
            raise RuntimeError(f"The typesetting process ended early, with status {self._process.wait()}.") from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        with suppress(OSError), self._scratch, self._process:
            self._process.kill()

    def _send(self, message: object) -> None:
        assert self._process.stdin
        with suppress(OSError):  # `finish` says why the process has gone
            channel.send(self._process.stdin, message)
