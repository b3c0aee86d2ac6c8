"""Every command on spoilt files: python benchmarks/bad_inputs.py [PATTERN] [--keep FOLDER]. Linux only.

A file counts as refused if the command exits with 2 and one line that names it, within 10 s of CPU time and
2 GB more than its imports take, and leaves no result. PATTERN picks cases by their command, file or fault.
"""

import argparse
import re
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import bad_files
import sound_files
import spoiling
from forked import command, forked, preload


def sound_folder(folder):
    if not (sound := folder / "sound").exists():
        sound.mkdir(parents=True)
        made = forked(sound_files.write_all, sound, seconds=300, memory=32 << 30)
        assert made.status == 0, "\n".join(made.lines)
    return sound


def prepared(sound, template, name):
    """A fresh folder with the files that the command names, and its arguments."""
    words, work = template.format(name).split(), sound.with_name("work")
    shutil.rmtree(work, ignore_errors=True)
    (work / "tmp").mkdir(parents=True)
    for word in {*words, "walk.csv", "plan.png", "boxes"}:
        for path in sound.glob(word.replace(".shp", ".*")):
            (shutil.copytree if path.is_dir() else shutil.copy)(path, work / path.name)
    return work, words + ["-o", "out"] * (words[0] != "info" and "-o" not in words)


def cases():
    for template, names in sound_files.READERS.items():
        for name in names.split():
            for fault, spoil in bad_files.faults_of(name).items():
                if not (template.startswith("info") and bad_files.is_described(name, fault)):
                    yield template, name, fault, spoil


def miss(ending, work, name):
    """What keeps this from being a clean refusal, if anything."""
    if (work / spoiling.MARKER).exists():
        return "ran the file's code"
    if ending.status != 2:
        return f"exit status {ending.status}"
    if len(ending.lines) != 1:
        return f"{len(ending.lines)} lines"
    if Path(name).name not in ending.lines[0]:
        return "names no file"
    left = [path for path in (*work.glob("tmp/*"), *work.glob("out/**/*")) if path.name[0] != "."]
    return f"left {left[0].name}" if left else None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--keep", type=Path, help="Keep the sound files here between runs.")
    parser.add_argument("--all", action="store_true", help="Print the refusals too.")
    options = parser.parse_args()
    preload()
    endings, refused = [], 0
    with tempfile.TemporaryDirectory() as scratch:
        sound = sound_folder(options.keep or Path(scratch))
        for template, name, fault, spoil in sorted(cases(), key=lambda case: "weights" in case[1]):
            if not re.search(options.pattern, label := f"{template.format(name)} | {name} | {fault}"):
                continue
            if "weights" in name:
                preload(
                    "infra_gis.learn.sam", "infra_gis.learn.yolo", "infra_gis.learn.pointpaveseg.predictor"
                )
            work, words = prepared(sound, template, name)
            spoilt = forked(partial(spoil, work / name), work)
            assert spoilt.status == 0, (label, spoilt.lines)
            endings.append(ending := forked(partial(command, *words), work))
            refused += not (cause := miss(ending, work, name))
            if cause or options.all:
                place = [line.strip() for line in ending.lines if "infra_gis/" in line][-1:]
                print(f"{label}: {cause or 'refused'}, {ending.seconds:.1f} s, {ending.megabytes:.0f} MB")
                print(*(f"    {line[:200]}\n" for line in (*place, *ending.lines[-2:])), sep="", end="")
    seconds, megabytes = (max(getattr(one, name) for one in endings) for name in ("seconds", "megabytes"))
    print(f"{len(endings)} tried, {refused} refused; at most {seconds:.1f} s and {megabytes:.0f} MB more")
    sys.exit(refused < len(endings))


if __name__ == "__main__":
    main()
