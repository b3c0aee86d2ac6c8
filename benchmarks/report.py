"""The size of report.html and the time to write it, for a small survey and for a very large one.

python benchmarks/report.py FOLDER
"""

import sys
import time
from pathlib import Path

import numpy as np
import pyproj
import shapely

from infra_gis.model.frame import Frame
from infra_gis.model.survey import Coverage, Distress, Survey
from infra_gis.report.html import write_report
from infra_gis.report.parts import Map
from infra_gis.report.summaries import survey_findings, survey_gaps

FRAME = Frame(pyproj.CRS(25832), origin=(500_000.0, 5_400_000.0, 0.0))


def road(count):
    """A winding road with a crack of 30 vertices, or a pothole, for each half metre."""
    dice, length = np.random.default_rng(0), count / 2
    x = dice.uniform(0, length, count)
    starts = np.c_[x, np.sin(9 * x / length) * length / 20 + dice.uniform(-2, 2, count)]
    lines = shapely.linestrings(starts[:, None] + dice.normal(0.02, 0.03, (count, 30, 2)).cumsum(1))
    found = [
        Distress("crack", line, 10, "M", length_m=line.length, width_m=0.012)
        if at % 50
        else Distress("pothole", line.centroid.buffer(0.2), 13, "H", area_m2=0.125, depth_m=0.06)
        for at, line in enumerate(lines)
    ]
    along = np.linspace(0, length, 2000)
    seen = shapely.LineString(np.c_[along, np.sin(9 * along / length) * length / 20]).buffer(4)
    return Survey(FRAME, "generated", found, [Coverage(seen, area_m2=seen.area)], ("crack", "pothole"))


if __name__ == "__main__":
    for count in (100, 100_000):
        survey, path = road(count), Path(sys.argv[1], str(count), "report.html")
        path.parent.mkdir(parents=True, exist_ok=True)
        wall, cpu = time.perf_counter(), time.process_time()
        findings, gaps = survey_findings(survey), survey_gaps(survey)
        write_report(
            path, title="Generated road", findings=findings, not_assessed=gaps, figures=[Map(survey)]
        )
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        print(f"{count:,} distresses: {path.stat().st_size / 1e6:.2f} MB, {wall:.2f} s, {cpu:.2f} s of CPU")
