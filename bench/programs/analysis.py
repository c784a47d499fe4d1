"""pandas, statsmodels and Matplotlib, on the flights. A program imports its own library."""

import numpy as np

from bench.jobs import Call
from bench.programs.inputs import Setting, flights, nycflights


def pivot_table(_: Setting) -> Call:
    """pandas: join flights to planes, bin them, and pivot the delays"""
    import pandas as pd

    trips = flights()[["tailnum", "carrier", "distance", "arr_delay"]]
    planes = nycflights("planes")[["tailnum", "seats"]]

    def run():
        joined = trips.merge(planes, on="tailnum")
        large = joined[joined.seats > 50]
        large = large.assign(band=pd.qcut(large.distance, 10))
        return large.pivot_table("arr_delay", "carrier", "band", "median", fill_value=0).to_numpy()

    return run


def clustered_regression(_: Setting) -> Call:
    """statsmodels: a regression of delays, with errors clustered by flight number"""
    from statsmodels.formula.api import ols

    trips = flights()[["arr_delay", "dep_delay", "distance", "hour", "flight"]]

    def run():
        model = ols("arr_delay ~ dep_delay + distance + hour", trips)
        fit = model.fit(cov_type="cluster", cov_kwds={"groups": trips.flight})
        return fit.params, fit.bse

    return run


def histograms(_: Setting) -> Call:
    """Matplotlib: draw a histogram, a 2D histogram and a hexbin of delays"""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    departure, arrival = flights().dep_delay.to_numpy(), flights().arr_delay.to_numpy()

    def run():
        canvas = FigureCanvasAgg(Figure((9, 3)))
        left, middle, right = canvas.figure.subplots(1, 3)
        left.hist(arrival, 50)
        middle.hist2d(departure, arrival, 100, norm="log")
        right.hexbin(departure, arrival, bins="log")
        canvas.draw()
        return np.array(canvas.buffer_rgba())

    return run
