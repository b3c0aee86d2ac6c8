"""What everything.py starts in a fresh process. The figures go to the JSON file that is named first.

python everything_probe.py FILE command ARGUMENT...    the command line, with its CPU time by stack
python everything_probe.py FILE function JOB FOLDER... the Python function and its floor in each folder
"""

import atexit
import json
import os
import re
import resource
import runpy
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from functools import cache
from pathlib import Path

STEP = 0.01
"""Seconds of CPU time between two looks at the stack."""

GENERATOR = 0x20
"""The flag of its code."""

PARTS = {
    "start-up": r"<frozen importlib|numba/.*:_compile_for_args",
    "report": r"infra_gis/(report/|jobs/\w+_report\.py:(?!write\b))",
    "hashing": r"hashlib\.py|io/stamps\.py",
    "writing": r"infra_gis/\S+:(write|save)\w*\b(?!.*infra_gis/(?!io/|model/)\S+\*)",
}
"""The first that a stack matches names its part. A generator, marked *, that feeds a writer is work."""


@cache
def shortened(path):
    return re.sub(r"^(.*/(?=infra_gis/)|.*/site-packages/)", "", path)


def stack_of(frame):
    names = []
    while frame:
        code = frame.f_code
        names.append(f"{shortened(code.co_filename)}:{code.co_name}{'*' * bool(code.co_flags & GENERATOR)}")
        frame = frame.f_back
    return ";".join(reversed(names))


def part_of(stack):
    return next((part for part, pattern in PARTS.items() if re.search(pattern, stack)), "work")


def command(report, *arguments):
    """Each Python thread is charged its own time, and the main one also that of libraries' threads."""
    seconds, clocks = Counter(), Counter()

    def since(clock):
        earlier, clocks[clock] = clocks[clock], time.clock_gettime(clock)
        return clocks[clock] - earlier

    def look(_, frame):
        rest = since(time.CLOCK_PROCESS_CPUTIME_ID)
        others = sys._current_frames()
        del others[threading.get_ident()]  # A frame that held itself would keep its callers' arrays alive.
        for ident, other in others.items():
            spent = since(time.pthread_getcpuclockid(ident))
            seconds[stack_of(other)] += spent
            rest -= spent
        seconds[stack_of(frame)] += rest
        signal.setitimer(signal.ITIMER_PROF, STEP)

    def finish():
        signal.signal(signal.SIGPROF, signal.SIG_IGN)
        Path(report).write_text(json.dumps(seconds))

    since(time.CLOCK_PROCESS_CPUTIME_ID)
    atexit.register(finish)
    signal.signal(signal.SIGPROF, look)
    signal.siginterrupt(signal.SIGPROF, False)
    signal.setitimer(signal.ITIMER_PROF, STEP)
    sys.argv[1:] = arguments
    runpy.run_module("infra_gis", run_name="__main__")


def timed(work, out):
    wall, cpu = time.perf_counter(), time.process_time()
    work(out)
    return time.perf_counter() - wall, time.process_time() - cpu


def function(report, name, *folders):
    """The first folder only warms the process up."""
    from everything_jobs import JOBS

    rows = []
    for folder in folders:
        os.chdir(folder)
        with tempfile.TemporaryDirectory() as out:
            wall, cpu = timed(JOBS[name].call, Path(out))
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            rows.append((wall, cpu, peak, timed(JOBS[name].floor, Path(out))[1]))
    Path(report).write_text(json.dumps(rows[1:]))


if __name__ == "__main__":
    {"command": command, "function": function}[sys.argv[2]](sys.argv[1], *sys.argv[3:])
