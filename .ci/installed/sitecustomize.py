"""Loaded into each job of .ci/install. It reports what Linux allows and Windows would not."""

import os
import sys
import traceback
import warnings
from contextlib import suppress
from pathlib import Path


def held():
    """The files that this process has open or mapped."""
    with open("/proc/self/maps", "rb") as maps:  # noqa: PTH123
        yield from (os.fsdecode(line[line.find(b"/") : -1]) for line in maps)
    for link in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            yield str(link.readlink())


def watch(event, arguments):
    if event == "os.remove":
        places = [arguments]
    elif event == "os.rename":
        places = [arguments[0::2], arguments[1::2]]
    else:
        return
    for name, folder in places:
        path = Path(f"/proc/self/fd/{folder}" if folder >= 0 else "", os.fsdecode(name)).resolve()
        frames = traceback.walk_stack(sys._getframe())
        ours = [frame for frame, _ in frames if "/infra_gis/" in frame.f_code.co_filename]
        if ours and "__pycache__" not in path.parts and path.name != ".lock" and str(path) in held():
            print(f"NOT PORTABLE: {event} of the open {path.name} at {ours[0]}", file=sys.stderr)


sys.addaudithook(watch)
warnings.filterwarnings("ignore", category=EncodingWarning)
warnings.filterwarnings("error", category=EncodingWarning, module="infra_gis")
