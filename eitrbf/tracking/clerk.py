"""Does a sweep's logging in the background, in order, while the next run is computed.

MLflow takes seconds to import and holds the GIL while it logs. So it gets a process of its own, unless this
one has loaded it already.
"""

import gc
import multiprocessing
import signal
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Self

from eitrbf.errors import InputError, StoreError


class Clerk:
    def __init__(self, *, own_process: bool) -> None:
        self.failure: StoreError | None = None  # After one, the store is not asked again.
        self._thread = ThreadPoolExecutor(1)
        self._process = None
        if own_process and "mlflow" not in sys.modules:
            context = multiprocessing.get_context("spawn")
            self._pipe, other_end = context.Pipe()
            self._process = context.Process(target=_serve, args=(other_end,), daemon=True)
            self._process.start()
            other_end.close()
        else:
            from eitrbf.tracking.logbook import Logbook

            self._logbook = Logbook()

    def later[T](self, work: Callable[..., T], *arguments: Any) -> Future[T]:
        """Queues `work`, which may use `call`."""
        return self._thread.submit(work, *arguments)

    def ask(self, method: str, *arguments: Any) -> Any:
        """Calls a method of the `Logbook` after all queued work, and waits for it."""
        return self.later(self.call, method, *arguments).result()

    def call(self, method: str, *arguments: Any) -> Any:
        """The same at once, for work that was queued."""
        if self.failure:
            raise self.failure
        try:
            if self._process:
                return self._through_pipe(method, arguments)
            return getattr(self._logbook, method)(*arguments)
        except StoreError as error:
            self.failure = error
            raise

    def _through_pipe(self, method: str, arguments: tuple) -> Any:
        try:
            self._pipe.send((method, arguments))
            answer, failure = self._pipe.recv()
        except (EOFError, ConnectionError) as error:
            raise StoreError("the process that logs the runs has ended") from error
        if failure:
            raise failure
        return answer

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Queued work is done first, also after Ctrl-C."""
        self._thread.shutdown()
        if self._process:
            self._pipe.close()
            self._process.kill()  # It has nothing in hand, and MLflow is slow to load and unload.
            self._process.join()


def _serve(pipe: Connection) -> None:
    """Until the other end is closed, as it also is when the sweep is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()  # All that MLflow creates as it loads will last, so scanning it would only take time.
    from eitrbf.tracking.logbook import Logbook

    gc.freeze()
    gc.enable()
    logbook = Logbook()
    with suppress(EOFError, ConnectionError):
        while True:
            method, arguments = pipe.recv()
            pipe.send(_outcome(getattr(logbook, method), arguments))


def _outcome(method: Callable[..., Any], arguments: tuple) -> tuple[Any, Exception | None]:
    try:
        return method(*arguments), None
    except (InputError, OSError) as error:
        return None, error
    except Exception:  # A library's own error may not survive the pipe.
        return None, RuntimeError(traceback.format_exc())
