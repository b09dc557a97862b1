"""Running work side by side: on this process's threads, or on a Dask cluster.

This is the one place that knows Dask. It only ever connects to a scheduler, and listens on nothing.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import islice
from queue import SimpleQueue
from typing import Any, Self, TypeVar

from mirquant.errors import MirquantError, UsageError

Item = TypeVar("Item")
Result = TypeVar("Result")
Shared = TypeVar("Shared")

CONNECT_SECONDS = 10
WAIT_FOR_WORKERS_SECONDS = 3600


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_threads(work: Callable[[int], Result], threads: int) -> list[Result]:
    """`work(0)` on this thread and `work(1)`, ... on others. Waits for all, even after an error."""
    results: dict[int, Result] = {}
    errors: list[BaseException] = []

    def run(number: int) -> None:
        try:
            results[number] = work(number)
        except BaseException as error:
            errors.append(error)

    others = [threading.Thread(target=run, args=(number,), daemon=True) for number in range(1, threads)]
    for thread in others:
        thread.start()
    run(0)
    for thread in others:
        thread.join()
    if errors:
        raise errors[0]
    return [results[number] for number in range(threads)]


def in_order(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """`map` on threads. It runs only a few items ahead, so results never pile up in memory."""
    if threads <= 1:
        yield from map(work, items)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def one_blas_thread() -> AbstractContextManager[object]:
    """Tasks already fill the cores, and sums that threads share out differ in their last digits."""
    from threadpoolctl import threadpool_limits

    limit: AbstractContextManager[object] = threadpool_limits(1)
    return limit


def _itself(value: Item) -> Item:
    return value


def _alone(function: Callable[..., Result], *arguments: object) -> Result:
    one_blas_thread()  # and left so: other tasks of this worker are under way
    return function(*arguments)


class Workers:
    """Runs independent tasks on `jobs` threads, or on the cluster of a running Dask scheduler."""

    def __init__(self, jobs: int | None = None, scheduler: str | None = None) -> None:
        if jobs is not None and jobs < 1:
            raise UsageError(f"-j is {jobs}, but must be 1 or more")
        self.jobs = jobs or usable_cores()
        self.scheduler = scheduler
        self._client: Any = None
        self._sent: tuple[object, object] | None = None

    def __enter__(self) -> Self:
        if self.scheduler:
            from distributed import Client

            try:
                self._client = Client(self.scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
                self._client.wait_for_workers(1, timeout=WAIT_FOR_WORKERS_SECONDS)
            except (OSError, ValueError) as error:
                self.__exit__()
                raise UsageError(
                    f"no Dask cluster answers at {self.scheduler} ({error}). Start `dask scheduler` and "
                    "`dask worker`, or leave out --scheduler to use this machine."
                ) from error
        return self

    def __exit__(self, *_: object) -> None:
        if self._client is not None:
            self._client.close()

    def completed(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[tuple[int, Result | Exception]]:
        """Each item's number with its result or its error, as they finish.

        Only a few more tasks than can run are under way, so results never pile up in memory.
        """
        run = self._on_cluster if self._client is not None else self._on_threads
        return run(function, enumerate(items))

    def compute(
        self, function: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
    ) -> list[Result]:
        """`function(shared, item)` for each item, in order, on Dask's local scheduler or on the cluster."""
        if self._client is not None:
            # As a task, and not scattered, so that the scheduler can send it again if a worker dies.
            if self._sent is None or self._sent[0] is not shared:
                self._sent = shared, self._client.submit(_Sealed(_itself, shared), pure=False)
            tasks = [
                self._client.submit(_Sealed(partial(_alone, function), item), self._sent[1], pure=False)
                for item in items
            ]
            with self._lost_work_explained():
                return list(self._client.gather(tasks))
        from dask.threaded import get

        graph = {f"task-{number}": (partial(function, shared, item),) for number, item in enumerate(items)}
        with one_blas_thread():
            return list(get(graph, list(graph), num_workers=self.jobs))

    @contextmanager
    def _lost_work_explained(self) -> Iterator[None]:
        from concurrent.futures import CancelledError

        from distributed import KilledWorker

        try:
            yield
        except KilledWorker as error:
            raise MirquantError("every Dask worker that ran it died; it may need more memory") from error
        except CancelledError as error:
            raise ConnectionError(f"the Dask scheduler at {self.scheduler} is gone; run again") from error

    def _on_threads(
        self, function: Callable[[Item], Result], tasks: Iterator[tuple[int, Item]]
    ) -> Iterator[tuple[int, Result | Exception]]:
        waiting: SimpleQueue[tuple[int, Item] | None] = SimpleQueue()
        finished: SimpleQueue[tuple[int, Result | Exception]] = SimpleQueue()
        wanted = True

        def serve() -> None:
            while (task := waiting.get()) and wanted:
                try:
                    finished.put((task[0], function(task[1])))
                except Exception as error:
                    finished.put((task[0], error))

        def submit(count: int) -> int:
            return len([waiting.put(task) for task in islice(tasks, count)])  # type: ignore[func-returns-value]

        under_way = submit(self.jobs + 1)
        threads = min(under_way, self.jobs)
        for _ in range(threads):
            threading.Thread(target=serve, daemon=True).start()
        try:
            while under_way:
                result = finished.get()
                under_way += submit(1) - 1
                yield result
        finally:
            wanted = False
            for _ in range(threads):
                waiting.put(None)

    def _on_cluster(
        self, function: Callable[[Item], Result], tasks: Iterator[tuple[int, Item]]
    ) -> Iterator[tuple[int, Result | Exception]]:
        from distributed import as_completed

        numbers: dict[str, int] = {}
        running = as_completed(loop=self._client.loop)

        def top_up() -> None:
            room = 2 * max(sum(self._client.nthreads().values()), 1) - len(numbers)
            for number, item in islice(tasks, max(room, 0)):
                future = self._client.submit(_Sealed(function, item), pure=False)
                numbers[future.key] = number
                running.add(future)

        top_up()
        for future in running:
            try:
                with self._lost_work_explained():
                    result = future.result()
            except ConnectionError as error:
                raise MirquantError(str(error)) from error
            except Exception as error:
                result = error
            number = numbers.pop(future.key)
            future.release()
            top_up()
            yield number, result


class _Sealed:
    """A call that Dask does not look into, and whose errors say where it ran."""

    __name__ = "mirquant"

    def __init__(self, function: Callable[..., Any], item: object) -> None:
        self.function, self.item = function, item

    def __call__(self, *shared: object) -> object:
        import socket

        try:
            return self.function(*shared, self.item)
        except (FileNotFoundError, PermissionError) as error:
            raise MirquantError(
                f"the Dask worker on {socket.gethostname()} cannot see {error.filename} ({error.strerror}). "
                "Workers need the same files at the same paths, on a shared file system."
            ) from None
