import numpy as np
import pytest
from matplotlib.text import Text

from rlx.analysis import figures
from rlx.analysis.curves import mean_band
from rlx.analysis.runs import Curve


def line(x, slope):
    return Curve(np.array(x, dtype=float), slope * np.array(x, dtype=float))


def test_the_band_averages_different_grids_where_all_seeds_have_data():
    band = mean_band([line([0, 7, 100], slope=1), line([10, 20, 30, 80], slope=3)])
    assert (band.x[0], band.x[-1]) == (10, 80)
    assert band.mean == pytest.approx(2 * band.x)
    assert band.high - band.mean == pytest.approx(12.706 * band.x, rel=1e-4)  # t with one degree


def test_curves_that_never_overlap_are_drawn_one_by_one():
    figure = figures.curves_figure({"ga": [line([0, 1], 1), line([5, 9], 1)]}, "env")
    (axes,) = figure.axes
    assert not axes.lines
    assert len(axes.collections[0].get_segments()) == 2
    assert axes.get_xlim()[1] >= 9


@pytest.mark.filterwarnings("error")
def test_names_are_drawn_as_typed(tmp_path):
    names, title = ["_private", r"$\nonsense$", "算法"], "$a^^b$"
    for figure in (
        figures.curves_figure({name: [line([0, 1], 1)] for name in names}, title),
        figures.scores_figure({name: np.array([1.0, 2.0]) for name in names}, title),
    ):
        assert figures.save_figure(figure, tmp_path, "figure").read_bytes().startswith(b"\x89PNG")
        assert {*names, title} <= {text.get_text() for text in figure.findobj(Text)}
