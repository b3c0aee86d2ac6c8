"""Time the sections job on each drawing after start-up: python benchmarks/views.py DRAWING..."""

import resource
import statistics
import sys
import tempfile
import time

from infra_gis import extract_sections

if __name__ == "__main__":
    seconds = []
    for path in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            count = len(extract_sections(path, folder).sections)
            seconds.append(time.perf_counter() - start)
        print(f"{seconds[-1]:6.2f} s {count:3} sections  {path}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"Median {statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s, peak memory {peak:.0f} MB"
    )
