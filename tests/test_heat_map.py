import numpy as np
from matplotlib.figure import Figure

from infra_gis.report.heat_map import _mark


def test_labels_at_either_edge_stay_on_the_map():
    numbers = np.zeros((20, 200), int)
    numbers[5:8, 1:4], numbers[5:8, 195:198] = 1, 2
    axes = Figure(figsize=(10, 2)).add_subplot(xlim=(0, 20), ylim=(0, 2))
    _mark(axes, numbers, 0.1, ["efflorescence"] * 2)
    axes.figure.draw_without_rendering()
    assert [all(map(axes.bbox.containsx, text.get_window_extent().intervalx)) for text in axes.texts] == [
        True
    ] * 2
