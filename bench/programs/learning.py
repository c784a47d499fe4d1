"""scikit-learn, on the flights."""

from sklearn import metrics, preprocessing

from bench.jobs import Call
from bench.programs.inputs import Setting, flights


def mutual_information(_: Setting) -> Call:
    """scikit-learn: the mutual information of flight number and distance"""
    number, distance = flights().flight.to_numpy(), flights().distance.to_numpy()
    return lambda: metrics.normalized_mutual_info_score(number, distance)


def classification_report(_: Setting) -> Call:
    """scikit-learn: `classification_report` of delays, in quarters of an hour"""
    true, predicted = (
        (flights()[delay].to_numpy().clip(0, 135) // 15).astype(int)
        for delay in ("arr_delay", "dep_delay")
    )
    return lambda: metrics.classification_report(true, predicted, digits=6)


def encoders(_: Setting) -> Call:
    """scikit-learn: ordinal and one-hot encoders of 4 integer columns"""
    table = flights()[["month", "hour", "flight", "distance"]].to_numpy()
    return lambda: (
        preprocessing.OrdinalEncoder().fit_transform(table),
        preprocessing.OneHotEncoder().fit_transform(table).indices,
    )


def roc_auc(_: Setting) -> Call:
    """scikit-learn: ROC AUC and average precision of a score for lateness"""
    late = flights().arr_delay.to_numpy() > 15
    score = flights().eval("dep_delay + 0.1 * hour - 0.001 * distance").to_numpy()
    return lambda: (
        metrics.roc_auc_score(late, score),
        metrics.average_precision_score(late, score),
    )
