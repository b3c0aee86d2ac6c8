"""Every job over its earlier results, stopped by a full disk, Ctrl-C or SIGTERM. Linux only.

python benchmarks/interruptions.py [PATTERN] [--keep FOLDER]

A stop is clean if it gives one line, leaves every earlier file as it was, and leaves no scratch file. A limit
on the size of a file stands for the full disk. It is set just under the size of each kind of result in turn.
"""

import argparse
import re
import shutil
import signal
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from bad_inputs import prepared, sound_folder
from forked import command, forked, preload, signal_after

DRIVE = "synth drive --seed 3 --length 3 --pixels 640 --fps 15"
JOBS = (
    "sections plan.png --pixel-size 0.01",
    "bridge sections.json --alignment road.xml",
    "attach bridge.ifc distress.gpkg",
    "as-built bridge.ifc deck.laz",
    "defects deck.tif --masks",
    "change road.laz after.laz",
    "pavement road.laz",
    "pci walk.csv survey.gpkg --paver",
    "reconstruct film.mp4 --camera-height 1.5 --fov 155d",
    "run project.toml",
    "init photos",
    "evaluate field distress.gpkg field.csv",
    "evaluate sections coco.json",
    "evaluate defects photos",
    "evaluate pavement labelled.txt",
    "synth sections --count 1",
    "synth defects --count 1 --size 128",
    "synth change --count 1 --points 20000",
    "synth roads --count 1 --length 8 --width 3 --spacing 0.02 --orthophoto",
    DRIVE,
)

MOMENTS = ((0.3, signal.SIGINT), (0.6, signal.SIGTERM), (0.85, signal.SIGINT))
"""Shares of a job's time."""


def contents(work):
    """Hidden files are a project's own records. Any scratch folder counts."""
    paths = [*work.glob("out/**/*"), *work.glob("tmp/*")]
    return {
        path: path.is_file() and path.read_bytes() for path in paths if path.is_dir() or path.name[0] != "."
    }


def stopped(seconds, number, words):
    signal_after(seconds, number)
    command(*words)


def stops(words, seconds, earlier):
    """Each stop's name, what runs, the limit on a file's size, and the exit status that is due."""
    sizes = {path.suffix: len(data) for path, data in earlier.items() if data and path.stem != "review"}
    for suffix, size in {"anything": 0, **sizes}.items():
        yield f"no room for {suffix}", partial(command, *words), size * 9 // 10, 2
    for share, number in MOMENTS:
        yield (
            f"{number.name} at {share:.0%}",
            partial(stopped, share * seconds, number, words),
            None,
            128 + number,
        )


def miss(ending, status, earlier, now):
    if changed := [path.name for path in earlier.keys() | now.keys() if earlier.get(path) != now.get(path)]:
        return f"exit status {ending.status}, and changed or left {', '.join(changed[:4])}"
    if ending.status != status or len(ending.lines) != 1:
        return f"exit status {ending.status} with {len(ending.lines)} lines"
    return None if status != 2 or "cannot be written" in ending.lines[0] else "names another cause"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--keep", type=Path, help="Keep the sound files here between runs.")
    options = parser.parse_args()
    preload()
    tried = clean = 0
    with tempfile.TemporaryDirectory() as scratch:
        sound = sound_folder(options.keep or Path(scratch))
        if not (sound / "film.mp4").exists():
            forked(partial(command, *DRIVE.split(), "-o", "drive"), sound, seconds=300)
            next(sound.glob("drive/*.mp4")).rename(sound / "film.mp4")
        for job in filter(re.compile(options.pattern).search, JOBS):
            work, words = prepared(sound, f"{job} --overwrite", "")
            run = partial(forked, folder=work, seconds=120)
            first = run(partial(command, *words))
            assert first.status == 0, (job, first.lines)
            earlier, kept = contents(work), shutil.copytree(work / "out", work / "kept")
            with (work / "walk.csv").open("a") as table:  # or the project would have nothing to do
                table.write("Lane,1,230,m2,1,M,5,m2\n")
            for name, action, size, status in stops(words, first.seconds, earlier):
                begun = time.time()
                ending = run(action, file_size=size)
                renewed = all(path.stat().st_mtime > begun for path in earlier if path.is_file())
                if size is not None or not (renewed or ending.status == 0):  # It may be done by the signal.
                    tried, cause = tried + 1, miss(ending, status, earlier, contents(work))
                    clean += not cause
                    if cause:
                        place = [line.strip() for line in ending.lines if "infra_gis/" in line][-1:]
                        print(f"{job} | {name}: {cause}", *place, *ending.lines[-2:], sep="\n    ")
                shutil.rmtree(work / "out")
                shutil.copytree(kept, work / "out")
    print(f"{tried} stops tried, {clean} clean")
    sys.exit(clean < tried)


if __name__ == "__main__":
    main()
