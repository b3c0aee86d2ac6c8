"""Time every command and its Python function, as Markdown tables. Linux only. docs/speed.md has the method.

python benchmarks/everything.py [JOB...] [--size small usual large] [--way command function first]
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from everything_jobs import JOBS
from everything_probe import PARTS, part_of

HERE = Path(__file__).resolve().parent
SIZES = ("small", "usual", "large")
WAYS = ("command", "function", "first")

SEED = 9_000_000
"""No network was trained, and no threshold set, on seeds from here on."""

HEAD = "Job | Input | Command, s | MiB | Outside the work | Function, s | MiB | Floor, s | Ratio"
SUMMARY = " | ".join(["Job | Floor | Growth | Imports, s | First run, s", *map(str.capitalize, PARTS)])


class Run(NamedTuple):
    wall: float
    cpu: float
    peak: int
    figures: object


def amount_of(job, size, options):
    return job.amounts[SIZES.index(size)] * (options.times if size == "large" else 1)


def inputs(job, size, options):
    amount = amount_of(job, size, options)
    folder = options.cache.resolve() / f"{job.generator}-{amount}-{options.seed}"
    if not folder.exists():
        shutil.rmtree(partial := folder.with_suffix(".part"), ignore_errors=True)
        partial.mkdir(parents=True)
        arguments = HERE / "everything_inputs.py", job.generator, partial, options.seed, amount
        subprocess.run([sys.executable, *map(str, arguments)], check=True)
        partial.rename(folder)
    return folder


def probe(folder, arguments, **variables):
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as log:
        report, began = Path(scratch, "figures.json"), time.perf_counter()
        line = [sys.executable, HERE / "everything_probe.py", report, *arguments]
        with subprocess.Popen(line, cwd=folder, env=os.environ | variables, stdout=log, stderr=log) as child:
            _, status, used = os.wait4(child.pid, 0)
        if status:
            log.seek(0)
            sys.exit(f"{arguments[1]} failed in {folder}:\n{log.read()}")
        wall, cpu = time.perf_counter() - began, used.ru_utime + used.ru_stime
        return Run(wall, cpu, used.ru_maxrss, json.loads(report.read_text()))


def command(name, folder, **variables):
    words = JOBS[name].arguments.split()
    words = [path for word in words for path in (sorted(folder.glob(word)) if "*" in word else [word])]
    with tempfile.TemporaryDirectory() as out:
        return probe(folder, ["command", name, *words, *["-o", out] * (name != "info")], **variables)


def shares(run):
    """What the stacks do not cover is the interpreter's own start and end."""
    seconds = Counter({"start-up": run.cpu - sum(run.figures.values())})
    for stack, spent in run.figures.items():
        seconds[part_of(stack)] += spent
    return {part: seconds[part] / run.cpu for part in PARTS}


def imports(run):
    return sum(spent for stack, spent in run.figures.items() if "<frozen importlib" in stack)


def keep_stacks(run, name, options):
    if options.stacks:
        lines = (f"{stack} {spent * 1000:.0f}\n" for stack, spent in run.figures.items())
        (options.cache / f"{name}.stacks").write_text("".join(lines))


def measure(name, options):
    """Print a row for each size, and return the job's row of the summary."""
    job, ways = JOBS[name], options.way
    small, folders = inputs(job, "small", options), [inputs(job, size, options) for size in options.size]
    calls = probe(small, ["function", name, small, *folders]).figures if "function" in ways else []
    runs = [command(name, folder) for folder in folders] if "command" in ways else []
    for number, size in enumerate(options.size):
        cells = [name, f"{amount_of(job, size, options):,} {job.unit}", *[""] * 7]
        if runs:
            run = runs[number]
            cells[2:5] = f"{run.cpu:.1f} ({run.wall:.1f})", run.peak >> 10, f"{sum(shares(run).values()):.0%}"
            keep_stacks(run, f"{name}-{size}", options)
        if calls:
            wall, cpu, peak, floor = calls[number]
            cells[5:] = f"{cpu:.2f} ({wall:.2f})", peak >> 10, f"{floor:.2g}", f"{cpu / floor:.1f}"
        print(row(cells), flush=True)
    cells = [name, job.floor_name, *[""] * (3 + len(PARTS))]
    if calls and list(options.size[-2:]) == ["usual", "large"]:
        cells[2] = f"{calls[-1][1] / calls[-2][1] / options.times:.1f}"
    if runs:
        cells[3] = f"{imports(runs[0]):.1f}"
        cells[5:] = (f"{share:.0%}" for share in shares(runs[-1]).values())
    if "first" in ways:
        with tempfile.TemporaryDirectory() as empty:
            first = command(name, small, NUMBA_CACHE_DIR=empty)
        cells[4] = f"{first.cpu:.1f} ({first.wall:.1f})"
        keep_stacks(first, f"{name}-first", options)
    return cells


def row(cells):
    return f"| {' | '.join(map(str, cells))} |"


def heading(text):
    return f"| {text} |\n{'|---' * (text.count('|') + 1)}|"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--size", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--way", nargs="+", choices=WAYS, default=WAYS, help="first: with no numba cache")
    parser.add_argument("--times", type=int, default=1, help="make the large input so many times larger")
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--cache", type=Path, default=HERE.parent / "out/bench", help="keeps the inputs")
    parser.add_argument("--stacks", action="store_true", help="keep each command's profile in the cache")
    options = parser.parse_args()
    if unknown := set(options.jobs) - JOBS.keys():
        parser.error(f"{min(unknown)} is none of {', '.join(JOBS)}")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed copy has its bytecode.
    print(heading(HEAD), flush=True)
    summary = [measure(name, options) for name in options.jobs or JOBS]
    print("", heading(SUMMARY), *map(row, summary), sep="\n")


if __name__ == "__main__":
    main()
