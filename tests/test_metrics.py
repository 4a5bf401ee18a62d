import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import arrays
from sklearn.dummy import DummyClassifier
from sklearn.metrics import accuracy_score, hamming_loss, make_scorer

from skjam.metrics import label_accuracy, partial_accuracy


@settings(derandomize=True, deadline=None, max_examples=30)
@given(arrays(bool, (2, 9, 4)))
def test_agreement_with_scikit_learn(pair):
    partial = [partial_accuracy(*pair, at_least=r) for r in (1, 2, 3, 4)]
    assert partial[-1] == accuracy_score(*pair)
    assert np.mean(partial) == pytest.approx(1 - hamming_loss(*pair))
    assert partial_accuracy(*pair) == partial[2]
    assert label_accuracy(*pair).tolist() == [accuracy_score(*column) for column in pair.T.mT]


def test_a_single_label_predicted_as_a_vector():
    assert label_accuracy([[1], [0]], [1, 1]).tolist() == [0.5]


def test_as_scorers():
    X, Y = np.zeros((4, 1)), pd.DataFrame({"a": [1, 1, 1, 0], "b": [0, 0, 0, 0]})
    model = DummyClassifier().fit(X, Y)
    assert make_scorer(partial_accuracy, at_least=2)(model, X, Y) == 0.75
    assert make_scorer(label_accuracy, label="a")(model, X, Y) == 0.75
    assert make_scorer(label_accuracy, label=1)(model, X, Y) == 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: label_accuracy([[0, 1]], [[0, 1, 1]]), "shape"),
        (lambda: label_accuracy([[0, 1]], [[0.2, 0.9]]), "0 and 1"),
        (lambda: label_accuracy([0, 1], [0, 1]), "matrix"),
        (lambda: label_accuracy([[0, 1]], [[0, 1]], label="isrj"), "column names"),
        (lambda: partial_accuracy([[0, 1]], [[0, 1]], at_least=3), "at_least"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
