"""SciPy, scikit-image, trimesh and xarray. A program imports its own library."""

import numpy as np

from bench.jobs import Call
from bench.programs.inputs import Setting, flights, nycflights


def label_statistics(_: Setting) -> Call:
    """SciPy: `ndimage`'s statistics of each object in the Hubble deep field"""
    from scipy import ndimage
    from skimage import color, data

    sky = color.rgb2gray(data.hubble_deep_field())

    def run():
        labels, count = ndimage.label(sky > 0.1)
        statistics = ndimage.mean, ndimage.standard_deviation, ndimage.maximum, ndimage.median
        return [statistic(sky, labels, np.arange(1, count + 1)) for statistic in statistics]

    return run


def binned_statistic(_: Setting) -> Call:
    """SciPy: `binned_statistic_2d`, the mean and median delay by time and distance"""
    from scipy.stats import binned_statistic_2d

    columns = [flights()[name].to_numpy() for name in ("sched_dep_time", "distance", "arr_delay")]
    return lambda: [
        np.nan_to_num(binned_statistic_2d(*columns, statistic, bins=50).statistic)
        for statistic in ("mean", "median")
    ]


def merge_vertices(_: Setting) -> Call:
    """trimesh: merge the vertices of 81,920 loose triangles, as from an STL file"""
    import trimesh

    corners = trimesh.creation.icosphere(6, radius=50).triangles.reshape(-1, 3)
    faces = np.arange(len(corners)).reshape(-1, 3)

    def run():
        mesh = trimesh.Trimesh(corners, faces, process=False)
        mesh.merge_vertices()
        return mesh.vertices, mesh.faces

    return run


def region_properties(_: Setting) -> Call:
    """scikit-image: equalize, threshold, label and measure a micrograph"""
    from skimage import color, data, exposure, filters, measure, morphology, segmentation

    photograph = data.immunohistochemistry()

    def run():
        gray = exposure.equalize_hist(color.rgb2gray(photograph))
        stained = morphology.remove_small_objects(gray < filters.threshold_otsu(gray), max_size=16)
        labels = measure.label(segmentation.clear_border(stained))
        properties = "area", "centroid", "intensity_mean"
        return list(measure.regionprops_table(labels, gray, properties).values())

    return run


def climatology(_: Setting) -> Call:
    """xarray: monthly anomalies and daily maxima of a year's hourly weather"""
    import pandas as pd

    table = nycflights("weather")
    table = table.assign(time=pd.to_datetime(table.time_hour).dt.tz_localize(None))
    weather = table.set_index(["time", "origin"])[["temp", "humid", "wind_speed"]].to_xarray()
    weather = weather.sortby("time")

    def run():
        months = weather.groupby("time.month")
        anomalies = months - months.mean()
        return anomalies.temp.resample(time="1D").max().fillna(0).to_numpy()

    return run
