"""`Classifier`: `learn_structure` and `predict` behind scikit-learn's interface."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from pgm_widgets.analysis.classifier.reading import (
    coded_classes,
    column_named,
    read_features,
    read_new_rows,
    recorded_classes,
    with_classes,
)
from pgm_widgets.analysis.classifier.smoothing import with_smoothed_variances
from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.errors import DataError, SettingError, listing
from pgm_widgets.io.data import Dataset, read_frame
from pgm_widgets.io.data.reader import Bins
from pgm_widgets.io.data.row_labels import has_row_labels, read_weights
from pgm_widgets.learning.fitting import fit
from pgm_widgets.learning.predicting import posteriors
from pgm_widgets.learning.results import Fitted
from pgm_widgets.learning.structure.learn import learn_structure
from pgm_widgets.learning.structure.naive_bayes import TAN, NaiveBayes
from pgm_widgets.learning.structure.search import Search
from pgm_widgets.models.base import Metadata
from pgm_widgets.models.decisions import directed_model
from pgm_widgets.models.directed import BayesNet

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data
except ImportError:
    # The name must still import, for `from pgm_widgets import *`.
    if not TYPE_CHECKING:

        class ClassifierMixin:
            pass

        class BaseEstimator:
            def __new__(cls, *_: Any, **__: Any) -> Any:
                raise ImportError(
                    "Classifier needs scikit-learn 1.6 or later: pip install -U scikit-learn. "
                    "learn_structure(rows, search=TAN(target)) and predict() work without it."
                )


_SEARCHES = {"naive": NaiveBayes, "tan": TAN}


class InputError(DataError, ValueError):
    """Bad data, as the `ValueError` that scikit-learn's tools expect."""


@contextmanager
def _as_value_errors() -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise InputError(str(error)) from None


class Classifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier that learns a Bayesian network, and predicts argmax P(class | x).

    Cells may be labels, measurements or missing. Named columns are matched by name.

    - `search`: "tan", "naive", or any search, such as `TAN(forest=True)` or `HillClimb()`.
    - `prior`: as for `fit`. The default is Laplace's rule, under which no row is impossible. With
      any prior, the variances of measurements are smoothed too.
    - `continuous`, `discrete`, `bins`: as for `read_data`. An array's columns are "x0", "x1", ...
    - `seed`: for the draws of EM and of the search.

    After `fit`, `network_` is the network, `target_` the name of its class, and `fitted_` the
    account of how it was learnt. See Friedman, Geiger and Goldszmidt (1997), "Bayesian network
    classifiers".

    >>> mail = pd.DataFrame({"Link": ["yes", "yes", "no", "no"], "Spam": [1, 1, 0, 0]})
    >>> Classifier().fit(mail, "Spam").predict_proba({"Link": ["yes", None]}).tolist()
    [[0.25, 0.75], [0.5, 0.5]]
    """

    network_: BayesNet

    def __init__(
        self,
        search: str | Search = "tan",
        *,
        prior: Any = "k2",
        continuous: Iterable[str] | None = None,
        discrete: Iterable[str] | None = None,
        bins: Bins | None = None,
        seed: int | None = 0,
    ) -> None:
        self.search, self.prior, self.seed = search, prior, seed
        self.continuous, self.discrete, self.bins = continuous, discrete, bins

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a table, array or file. `y` and `sample_weight` may name columns of it.

        No row is dropped for a missing cell, not even for a missing class.
        """
        if self.__sklearn_is_fitted__():
            del self.network_  # A failed fit must not leave the old network beside new columns.
        with _as_value_errors():
            frame, labels, weights, target = _examples(X, y, sample_weight)
            classes, codes = coded_classes(labels)
            check_classification_targets(classes[codes[codes >= 0]])
            self._has_names = _is_table(X)
            validate_data(self, frame if self._has_names else frame.values, skip_check_array=True)
            frame = frame.set_axis(list(map(str, frame.columns)), axis="columns")
            if not (used := weights > 0).any():
                raise DataError("Every sample weight is zero.")
            kinds = self.continuous, self.discrete, self.bins
            features = read_features(frame[used], weights[used], *kinds, is_raw=isinstance(y, str))
            self.fitted_ = self._learnt(with_classes(features, target, classes, codes[used]))
        self._columns, self.classes_, self.target_ = list(frame.columns), classes, target
        smooths = self.prior is not None and self.fitted_.cases
        self.network_ = with_smoothed_variances(self.fitted_) if smooths else self.fitted_.model
        return self

    def _learnt(self, rows: Dataset) -> Fitted:
        target, *features = rows.domain.names
        search = self.search
        if isinstance(search, str) and search.lower() in _SEARCHES:
            search = _SEARCHES[search.lower()]()
        if not isinstance(search, Search):
            names = listing(map(repr, _SEARCHES))
            raise SettingError(f"The searches are {names}, or such as HillClimb(): not {search!r}.")
        if isinstance(search, NaiveBayes):
            if search.target not in (None, target):
                raise SettingError(f"The search predicts {search.target}, but y is {target}.")
            search = search.with_settings({"target": target})
        if search == NaiveBayes(target):
            # The graph is known, so rows with gaps need no structural EM.
            parents = {target: [], **{feature: [target] for feature in features}}
            graph = directed_model(rows.domain, parents, {}, rows.kinds, Metadata())
            return fit(graph, rows, prior=self.prior, seed=self.seed)
        return learn_structure(rows, search=search, prior=self.prior, seed=self.seed)

    def predict_proba(self, X: Any) -> Floats:
        """P(class | each row's filled cells), with a column for each of `classes_`."""
        return self._posteriors(X)[0]

    def predict(self, X: Any) -> Any:
        """Each row's most probable class. A tie goes to the first."""
        probs, index = self._posteriors(X)
        if impossible := index[np.isnan(probs[:, 0])].tolist():
            raise InputError(
                f"These rows are impossible in every class: {listing(map(repr, impossible))}. Fit "
                "with a prior, such as prior='k2'."
            )
        return self.classes_[probs.argmax(axis=1)]

    def predict_frame(self, X: Any) -> pd.DataFrame:
        """`predict_proba` as the frame that `roc_curve`, `confusion_matrix` and their like take."""
        probs, index = self._posteriors(X)
        states = pd.Index(self.network_.states(self.target_), name=self.target_)
        frame = pd.DataFrame(probs, index if has_row_labels(X) else None, states)
        frame.attrs["by_position"] = not has_row_labels(X)
        return frame

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy, on the rows that have a class. The arguments are those of `fit`."""
        with _as_value_errors():
            frame, labels, weights, _ = _examples(X, y, sample_weight)
            classes, codes = coded_classes(labels)
        predicted = self.predict(frame if _is_table(X) else X)
        # By their text too, since a file's classes are text even where they look like numbers.
        is_right = predicted == classes[codes]
        is_right |= predicted.astype(str) == classes.astype(str)[codes]
        return float(np.average(is_right[codes >= 0], weights=weights[codes >= 0]))

    def _posteriors(self, X: Any) -> tuple[Floats, "pd.Index[Any]"]:
        check_is_fitted(self)
        with _as_value_errors():
            frame = _as_frame(X, self._columns)
            if not (self._has_names and _is_table(X)):
                if frame.shape[1] != self.n_features_in_:
                    raise DataError(
                        f"X has {frame.shape[1]} features, but Classifier is expecting "
                        f"{self.n_features_in_} features as input."
                    )
                frame = frame.set_axis(self._columns, axis="columns")
            rows = read_new_rows(frame, self.network_, self.target_)
        if not len(rows):
            return np.empty((0, len(self.classes_))), frame.index
        return posteriors(self.network_, rows, self.target_), frame.index

    def _ipython_display_(self) -> None:
        from IPython.display import display

        print(self)
        if self.__sklearn_is_fitted__():
            display(self.network_)


def _is_table(X: Any) -> bool:
    """Whether its columns have names."""
    is_records = isinstance(X, list) and bool(X) and isinstance(X[0], Mapping)
    is_named = hasattr(X, "columns") or isinstance(X, str | PathLike | Mapping | Dataset)
    # SciPy's dictionary of keys is a Mapping too.
    return is_records or (is_named and not hasattr(X, "tocsr"))


def _as_frame(X: Any, expected: list[str]) -> pd.DataFrame:
    if _is_table(X):
        return read_frame(X, expected)
    if isinstance(X, list | tuple):
        X = np.array(X, object)  # Otherwise one label would turn every number into text.
    cells = X if np.ma.isMaskedArray(X) else check_array(X, dtype=None, ensure_all_finite=False)
    return pd.DataFrame(cells).infer_objects().add_prefix("x")


def _examples(X: Any, y: Any, weights: Any) -> tuple[pd.DataFrame, Any, Floats, str]:
    """The features, each row's class and weight, and a name for the class."""
    if y is None:
        raise DataError("Classifier requires y to be passed, but the target y is None.")
    frame = _as_frame(X, [given for given in (y, weights) if isinstance(given, str)])
    if isinstance(weights, str):
        cells = column_named(frame, weights)
        frame, weights = frame.drop(columns=cells.name), pd.to_numeric(cells, errors="coerce")
        weights = weights.to_numpy(float, na_value=np.nan)
    if isinstance(y, str):
        y = recorded_classes(column_named(frame, y))
        frame = frame.drop(columns=y.name)
    for title, given in ("y", y), ("sample_weight", weights):
        if has_row_labels(X) and isinstance(given, pd.Series):
            _refuse_other_order(title, given.index, frame.index)
    name = getattr(y, "name", None)
    target = name if isinstance(name, str) and name.strip() else "class"
    if target == name and name in frame.columns and frame[name].equals(y):
        raise DataError(f"X holds the class {name!r} itself. Drop it, or pass y={name!r}.")
    while target in frame.columns:
        target += "_"
    labels = _labels(y)
    if len(labels) != len(frame):
        raise DataError(f"There are {len(labels):,} classes in y for {len(frame):,} rows.")
    weights = np.ones(len(frame)) if weights is None else np.asarray(weights)
    return frame, labels, read_weights(weights, frame.index, False), target


def _labels(y: Any) -> Any:
    """As objects, where NumPy would make a missing label "nan", or whole numbers floats."""
    if isinstance(y, pd.Series):
        return y.to_numpy(None if isinstance(y.dtype, np.dtype) else object)
    if isinstance(y, list | tuple) and (labels := np.array(y, object)).ndim == 1:
        return labels
    return column_or_1d(y, warn=True)


def _refuse_other_order(title: str, labels: "pd.Index[Any]", rows: "pd.Index[Any]") -> None:
    """scikit-learn matches rows by position, and pandas by label. Here they would disagree."""
    if len(labels) == len(rows) and not labels.equals(rows) and set(labels) == set(rows):
        raise DataError(
            f"{title} has the row labels of X in another order. Pass {title}.loc[X.index] to match "
            f"them by label, or {title}.to_numpy() to match them by position."
        )
