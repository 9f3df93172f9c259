"""A linear SVM of three classes, one against one, solved by scikit-learn from its kernel."""

import numpy as np

from prognotype.core.arrays import Floats, Integers

CLASS_COUNT = 3
PAIRS = np.array([(0, 1), (0, 2), (1, 2)])
# scikit-learn keeps a support vector's coefficient against each other class, in the order of those classes.
COEFFICIENT_ROW = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 1)])
IN_PAIR = np.array([(1.0, 1.0, 0.0), (1.0, 0.0, 1.0), (0.0, 1.0, 1.0)])
PROBLEMS_PER_CALL = 6
PATIENTS_PER_CALL = 1000
FAR_APART = -1e9


def linear_svm(values: Floats, classes: Integers, cost: float) -> tuple[Floats, Floats]:
    """The weights (features, pairs) and offsets (pairs,) for ``values`` (patients, features).

    ``classes`` must hold each of 0, 1 and 2. ``cost`` is the SVM's C.
    """
    (duals,), (offsets,) = _solve(values @ values.T, classes, cost)
    return values.T @ duals, offsets


def solve_with_each(
    kernel: Floats, features: Floats, classes: Integers, cost: float
) -> tuple[Floats, Floats]:
    """The duals (problems by patients by pairs) and offsets, as each row of ``features`` joins the kernel.

    A call to scikit-learn costs several times as much as solving so small a problem, so several share a call.
    Each gets three classes of its own, far from all the others. The machines between problems take one step
    and are thrown away. Those within a problem are the same, bit for bit, as if it were alone.
    """
    n = len(classes)
    # scikit-learn warns of a call with fewer than two patients to a class.
    size = min(PROBLEMS_PER_CALL, max(1, PATIENTS_PER_CALL // n)) if n >= 2 * CLASS_COUNT else 1
    solved = []
    for batch in np.split(features, range(size, len(features), size)):
        joined = np.full((len(batch) * n,) * 2, FAR_APART)
        for start, feature in zip(range(0, len(joined), n), batch, strict=True):
            np.add(kernel, np.outer(feature, feature), out=joined[start : start + n, start : start + n])
        solved.append(_solve(joined, classes, cost))
    duals, offsets = zip(*solved, strict=True)
    return np.concatenate(duals), np.concatenate(offsets)


def _solve(kernel: Floats, classes: Integers, cost: float) -> tuple[Floats, Floats]:
    """The duals and offsets of the problems that lie along the kernel's diagonal."""
    from sklearn import config_context
    from sklearn.svm import SVC

    problems = len(kernel) // len(classes)
    labels = (classes + CLASS_COUNT * np.arange(problems)[:, None]).ravel()
    with config_context(assume_finite=True, skip_parameter_validation=True):
        svm = SVC(C=cost, kernel=_as_given).fit(kernel, labels)
    problem, label = np.divmod(labels[svm.support_], CLASS_COUNT)
    rows = CLASS_COUNT * problem + COEFFICIENT_ROW[:, label]
    duals = np.zeros((len(labels), len(PAIRS)))
    duals[svm.support_] = (svm.dual_coef_[rows, np.arange(len(label))] * IN_PAIR[:, label]).T
    first, second = np.triu_indices(CLASS_COUNT * problems, 1)
    offsets = svm.intercept_[first // CLASS_COUNT == second // CLASS_COUNT]
    return duals.reshape(problems, len(classes), len(PAIRS)), offsets.reshape(problems, len(PAIRS))


def _as_given(kernel: Floats, _: Floats) -> Floats:
    """The same as ``kernel="precomputed"``, without a check of the matrix at every fit."""
    return kernel


def vote(margins: Floats) -> Integers:
    """One-against-one voting on ``margins`` (..., pairs): the class that wins most of its pairs.

    A positive margin favours the lower class of its pair. A three-way tie goes to class 0, as in libsvm.
    """
    winners = np.where(margins > 0, PAIRS[:, 0], PAIRS[:, 1])
    return np.asarray((winners[..., None] == np.arange(CLASS_COUNT)).sum(axis=-2).argmax(axis=-1))
