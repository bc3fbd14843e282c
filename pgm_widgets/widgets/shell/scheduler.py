"""All that a card does off the main thread: one scheduler, and the queues of work that it serves.

Each queue has a thread while it has work, so that a slow report never holds up the next click.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from math import ceil, inf
from threading import Condition, Thread
from time import perf_counter, thread_time
from typing import Any, Literal, Protocol
from weakref import finalize

from pgm_widgets.core.run import ALL_MOVES, CHUNK_SECONDS, Run, Step
from pgm_widgets.core.waiting import this_thread

State = Literal["idle", "running", "paused", "done", "failed"]

Work = Callable[[], object]

_FRAME_SECONDS = 0.1
# A run gets at least this many times the time that its frames take here. The server and the
# browser, often on the same cores, spend as much again on each.
_WORK_PER_FRAME = 24
# How long a watcher may hold up a run in all, to see each of its iterations.
_CLOSE_WATCH_SECONDS = 0.5
_SECONDS_UNEXPLAINED = 1.0

# Slow motion shows so many single moves, then single iterations, and then the rest in equal parts.
_OPENING_BEATS, _ITERATION_BEATS, _CLOSING_BEATS = 5, 8, 16
_SLOWEST_BEAT, _OPENING_BEAT, _QUICK_BEAT = 0.9, 0.5, 0.22
# A run of so few moves is shown move by move, in about so many seconds.
_FEW_MOVES, _SHORT_RUN_SECONDS = 24, 7.0
# Where a run's length is unknown, each closing beat covers this many times as much as the last.
_QUICKENING = 1.25


class Queue(Protocol):
    thread_name: str

    def next_work(self) -> Work | None:
        """Asked with the card locked. The work is done with it unlocked, and must not raise."""


class Scheduler:
    """`lock` guards the whole card, and is notified whenever a queue runs dry.

    `repaint` is called, on a thread of its own, when `is_compiling` may have changed.
    """

    def __init__(self, repaint: Callable[[], None]) -> None:
        self._repaint = repaint
        self._compilations: list[object] = []
        self.lock = Condition()
        self.serving: set[Queue] = set()

    @property
    def is_compiling(self) -> bool:
        """Whether some of the work waits for the compiler."""
        return bool(self._compilations)

    def wake(self, queue: Queue) -> None:
        """Say, with the card locked, that `queue` has work."""
        if queue not in self.serving:
            self.serving.add(queue)
            Thread(target=self._serve, args=[queue], name=queue.thread_name, daemon=True).start()

    def _serve(self, queue: Queue) -> None:
        this_thread.compiling_notice = self._compiling
        while True:
            with self.lock:
                if (work := queue.next_work()) is None:
                    self.serving.remove(queue)
                    self.lock.notify_all()
                    return
            work()

    @contextmanager
    def _compiling(self) -> Iterator[None]:
        # This thread may be in the middle of a painting, so another has to tell the page.
        self._compilations.append(None)
        Thread(target=self._repaint, daemon=True).start()
        try:
            yield
        finally:
            self._compilations.pop()
            Thread(target=self._repaint, daemon=True).start()


class Pacer:
    """Slow motion: it cuts a run into beats, each of some moves and then a frame to look at.

    A run of any `length`, in moves, takes about eight seconds. A `steady` one takes a step a beat.
    """

    def __init__(self, length: int | None = None, steady: bool = False) -> None:
        self._length, self._steady, self._beats = length, steady, 0
        # The moves that the present beat has yet to make.
        self.owed = 0
        self._began, self._seconds = perf_counter(), _QUICK_BEAT

    def seconds_left(self, speed: float) -> float:
        """Until the next beat. The work counts, so a run that is slow enough is not slowed."""
        return self._began + self._seconds / speed - perf_counter()

    def begin_beat(self, run: Run[Any], made: int, step: int) -> bool:
        """Plan the beat after `made` moves, where Step would make `step`. False after the last."""
        beat, length, self._began = self._beats, self._length, perf_counter()
        self._beats += 1
        if self._steady:
            self.owed, self._seconds = step, _SLOWEST_BEAT
        elif length and length <= _FEW_MOVES and beat < 2 * _FEW_MOVES:
            self.owed, self._seconds = step, min(_SLOWEST_BEAT, _SHORT_RUN_SECONDS / length)
        elif beat < _OPENING_BEATS:
            self.owed, self._seconds = step, _OPENING_BEAT
        elif (closing := beat - _OPENING_BEATS - _ITERATION_BEATS) < _CLOSING_BEATS:
            each, iterations = run.moves_per_iteration, 1.0
            if closing >= 0 and length:
                iterations = max(1, length - made) / each / (_CLOSING_BEATS - closing)
            elif closing >= 0:
                iterations = _QUICKENING**closing
            # An even number would hide beliefs that flip at each iteration.
            odd = ceil(iterations) | 1
            self.owed, self._seconds = run.moves_left_in_iteration + (odd - 1) * each, _QUICK_BEAT
        return self.owed > 0


@dataclass
class _Job:
    make: Callable[[], Run[Any]]
    watch: Callable[[Any], bool] | None
    live: bool
    pacer: Pacer | None
    run: Run[Any] | None = None
    # The moves made, those of them that the page has been shown, and all, if an earlier run tells.
    moves: int = 0
    shown: int = 0
    length: int | None = None
    steps_asked: int = 0
    # Whether the page lacks a frame that is owed whatever the clock says.
    owes_frame: bool = False
    next_frame: float = 0.0
    frame_cost: float = 0.0
    seconds: float = 0.0
    watch_seconds_left: float = _CLOSE_WATCH_SECONDS


class Runner:
    """Drives one run at a time, and takes frames of it.

    `publishing` brackets each change of `result`, `error` and `state` that the thread makes, and
    must lock the card. What a run yields after another was started is dropped.
    """

    thread_name = "pgm-runner"

    def __init__(
        self, scheduler: Scheduler, publishing: Callable[[], AbstractContextManager[Any]]
    ) -> None:
        self._scheduler, self._lock, self._publishing = scheduler, scheduler.lock, publishing
        self._job: _Job | None = None
        # How many runs have been started.
        self.starts = 0
        # Whether `step` goes to the end of an iteration, in runs that have them.
        self.whole_iterations = False
        self.has_iterations = False
        # Of slow motion. Infinity switches it off.
        self.speed = 1.0
        self.state: State = "idle"
        self.result: Any = None
        self.error: Exception | None = None
        # The latest move, after Step or in slow motion, and how many the frame has moved on by.
        self.last_step: Step | None = None
        self.last_moves = 0

    @property
    def run(self) -> Run[Any] | None:
        return self._job.run if self._job else None

    @property
    def seconds(self) -> float:
        """The time that the run has worked."""
        return self._job.seconds if self._job else 0.0

    @property
    def is_slow_until_compiled(self) -> bool:
        """Whether the run has gone on for a while, with Python in the place of its kernels."""
        is_long = self.state == "running" and self.seconds > _SECONDS_UNEXPLAINED
        return is_long and self.run is not None and self.run.is_interpreted

    @property
    def is_paced(self) -> bool:
        """Whether an unfinished run is in slow motion, or will be when it goes on."""
        job = self._job
        return bool(job and job.pacer) and self.state in ("running", "paused")

    @property
    def busy(self) -> bool:
        job = self._job
        if job is None or self.state not in ("running", "paused"):
            return False
        return self.state == "running" or job.owes_frame or job.steps_asked > 0

    def start(
        self,
        make: Callable[[], Run[Any]],
        paused: bool = False,
        watch: Callable[[Any], bool] | None = None,
        live: bool = True,
        pacer: Pacer | None = None,
    ) -> None:
        """Make a run on the worker thread, and drive it.

        `watch` is called there with every result taken. While it returns True, and for as long as
        that is cheap, one is taken after each iteration.
        A run that is not `live` has a result only when it pauses or ends, or in slow motion.
        """
        with self._lock:
            self.stop()
            self.starts += 1
            self._job = _Job(make, watch, live, pacer, owes_frame=paused or pacer is not None)
            self._job.next_frame = perf_counter() + _FRAME_SECONDS
            self._enter("paused" if paused else "running")

    def restart(self, paused: bool = False) -> None:
        """Do the same run again, in slow motion."""
        with self._lock:
            if job := self._job:
                length = job.moves if self.state == "done" else job.length
                self.start(job.make, paused, job.watch, job.live, Pacer(length))
                self._job.length = length

    def stop(self) -> None:
        """Drop the run and its result."""
        with self._lock:
            self._job = self.result = self.error = self.last_step = None
            self._enter("idle")

    def pause(self) -> None:
        with self._lock:
            if self._job and self.state == "running":
                self._job.owes_frame = True
                self._enter("paused")

    def resume(self) -> None:
        """Go on, or replay a run that has ended."""
        with self._lock:
            if self.state == "paused":
                self.last_step = self.last_step if self.is_paced else None
                self._enter("running")
            elif self.state != "running":
                self.restart()

    def hurry(self) -> None:
        """End the slow motion of a run that is running."""
        with self._lock:
            if self._job and self.state == "running":
                self._job.pacer = None
                self._lock.notify_all()

    def finish(self) -> None:
        """Go on to the end at full speed."""
        with self._lock:
            if self.state == "paused":
                self.resume()
            self.hurry()

    def set_speed(self, speed: float) -> None:
        with self._lock:
            self.speed = speed
            self._lock.notify_all()

    def moves_in_step(self, run: Run[Any]) -> int:
        return run.moves_left_in_iteration if self.whole_iterations else 1

    def step(self) -> None:
        """Pause, and make one move or iteration: the first, where the run has ended."""
        with self._lock:
            if self.state in ("done", "failed"):
                self.restart(paused=True)
            if self._job:
                self._job.steps_asked += 1
                self._enter("paused")

    def next_work(self) -> Work | None:
        return partial(self._attempt, self._job) if self._job and self.busy else None

    def _enter(self, state: State) -> None:
        self.state = state
        self._lock.notify_all()
        if self.busy:
            self._scheduler.wake(self)

    def _attempt(self, job: _Job) -> None:
        try:
            self._work(job)
        except Exception as error:  # A user's own engine may raise anything.
            self._fail(job, error)

    def _work(self, job: _Job) -> None:
        if job.run is None:
            job.run = job.make()
            # Only once this thread has let go of the job too.
            finalize(job, job.run.close)
            return
        run, pacer, step = job.run, job.pacer, None
        stepping, due = job.steps_asked > 0, job.owes_frame
        if stepping:
            last = job.moves + self.moves_in_step(run)
            while job.moves < last and not run.done and job is self._job:
                step = self._go_on(job, run, last - job.moves, recorded=True)
            if pacer:
                pacer.owed = 0
        elif due or self.state != "running":
            pass
        elif pacer is None or self.speed == inf:
            self._go_on(job, run, ALL_MOVES)
        elif pacer.owed:
            before = job.moves
            step = self._go_on(job, run, pacer.owed, recorded=True)
            pacer.owed -= job.moves - before
            due = not pacer.owed
        elif not run.done:
            self._await_beat(job, run, pacer)
            return
        # In slow motion, a frame between two beats would only flicker, unless they are far apart.
        is_late = perf_counter() >= job.next_frame + (_SLOWEST_BEAT if pacer and pacer.owed else 0)
        if (stepping or due or run.done or is_late) and job is self._job:
            self._publish(job, run, stepping, step)

    def _await_beat(self, job: _Job, run: Run[Any], pacer: Pacer) -> None:
        with self._lock:
            if job is not self._job or self.state != "running" or job.pacer is None:
                return
            if (seconds := pacer.seconds_left(self.speed)) > 0:
                self._lock.wait(seconds)  # Any gesture that bears on the run ends the wait.
            elif not pacer.begin_beat(run, job.moves, self.moves_in_step(run)):
                job.pacer = None

    def _go_on(self, job: _Job, run: Run[Any], most: int, recorded: bool = False) -> Step | None:
        """Work for a moment on up to `most` moves. If `recorded`, the last is made on its own."""
        began, record = perf_counter(), recorded and most == 1
        most -= recorded and not record
        watch = job.watch if job.watch_seconds_left > 0 else None
        left = run.moves_left_in_iteration
        made, step = run.drive(min(most, left) if watch else most, CHUNK_SECONDS, record)
        job.moves += made
        job.seconds += perf_counter() - began
        if watch and made == left:
            used = thread_time()
            is_wanted = watch(run.result())
            # A first look may have to load compiled code, which says nothing of the next.
            job.watch_seconds_left -= min(thread_time() - used, CHUNK_SECONDS) if is_wanted else inf
        return step if record else None

    def _publish(self, job: _Job, run: Run[Any], stepped: bool, step: Step | None) -> None:
        began = perf_counter()
        is_shown = job.live or job.pacer or run.done or self.state != "running"
        result = run.result() if is_shown else None
        if job.watch:
            job.watch(result)
        with self._lock:
            if job is not self._job:
                return
            with self._publishing():
                if job.moves > job.shown:
                    self.last_step, self.last_moves = step, job.moves - job.shown
                self.result, job.shown = result, job.moves
                self.has_iterations = run.has_iterations
                job.steps_asked -= stepped
                job.owes_frame = False
                self._enter("done" if run.done else self.state)
        # One slow frame, as when it has to import something, says little about the next.
        cost = perf_counter() - began
        pause = max(_FRAME_SECONDS, _WORK_PER_FRAME * min(cost, job.frame_cost))
        job.next_frame, job.frame_cost = perf_counter() + pause, cost

    def _fail(self, job: _Job, error: Exception) -> None:
        with self._lock:
            if job is not self._job:
                return
            job.run = self.result = None
            self.error = error
            self._enter("failed")
            # What failed may be the painting itself. The card shows that, and `wait` raises it.
            with suppress(Exception), self._publishing():
                pass


@dataclass
class _Request:
    inputs: tuple[Any, ...]
    compute: Callable[[], Any] | None
    value: Any = None
    error: Exception | None = None


class Background:
    """Values that a card wants but need not wait for, computed one at a time."""

    thread_name = "pgm-background"

    def __init__(self, scheduler: Scheduler, on_ready: Callable[[], None]) -> None:
        self._scheduler, self._on_ready = scheduler, on_ready
        self.requests: dict[Hashable, _Request] = {}

    def get(self, key: Hashable, inputs: tuple[Any, ...], compute: Callable[[], Any]) -> Any:
        """The value for these inputs, or None while it is being computed."""
        with self._scheduler.lock:
            request = self.requests.get(key)
            if request is None or not are_same(request.inputs, inputs):
                request = self.requests[key] = _Request(inputs, compute)
                self._scheduler.wake(self)
            request.inputs = inputs
            if request.error:
                raise request.error
            return request.value

    def next_work(self) -> Work | None:
        for key, request in self.requests.items():
            if (compute := request.compute) is not None:
                request.compute = None
                return partial(self._compute, key, request, compute)
        return None

    def _compute(self, key: Hashable, request: _Request, compute: Callable[[], Any]) -> None:
        try:
            value = compute()
            if isinstance(value, Run):
                while not value.done and self.requests.get(key) is request:
                    value.work()
                value.close()
                value = value.result() if value.done else None
            request.value = value
        except Exception as error:  # Raised again where the value is asked for.
            request.error = error
        if self.requests.get(key) is request:
            self._on_ready()


def are_same(first: tuple[Any, ...], second: tuple[Any, ...]) -> bool:
    # Arrays compare entry by entry, and so count as the same only when they are one object.
    return len(first) == len(second) and all(
        a is b or (a == b) is True for a, b in zip(first, second, strict=True)
    )
