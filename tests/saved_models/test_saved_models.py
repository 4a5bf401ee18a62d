"""Files from every released format must still open, and give the same outputs."""

import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import BaseEstimator, clone

import skjam
from skjam.persistence import FORMAT
from skjam.persistence._trust import SKJAM_HOMES

HERE = Path(__file__).parent


def is_estimator(value):
    return inspect.isclass(value) and issubclass(value, BaseEstimator)


@pytest.mark.parametrize(
    "path", sorted(HERE.glob("format-*/*.skops")), ids=lambda p: f"{p.parent.name}-{p.stem}"
)
def test_an_old_file_gives_its_old_outputs(path):
    model = skjam.load(path)
    expected = dict(np.load(path.with_suffix(".npz")))
    X = expected.pop("X")
    assert expected
    for method, output in expected.items():
        actual = getattr(model, method)(X)
        if output.dtype.kind in "fc":
            # Single-precision sums differ a little between processors.
            np.testing.assert_allclose(actual, output, rtol=1e-3, atol=1e-3, err_msg=method)
        else:
            assert actual.tolist() == output.tolist()
    assert type(clone(model)) is type(model)


def test_every_public_estimator_and_ready_pipeline_has_a_file():
    needed = {name for name in skjam.__all__ if is_estimator(getattr(skjam, name))}
    needed |= {
        "PretrainedClassifier",
        "emitter_default",
        "emitter_paper",
        "jamming_default",
        "jamming_paper",
    }
    present = {path.stem for path in HERE.glob(f"format-{FORMAT}/*.skops")}
    assert needed - present == set(), "add a case to write_fixtures.py, and run it"


@pytest.mark.parametrize("task", ["emitter", "jamming"])
@pytest.mark.parametrize("method", ["default", "paper"])
def test_ready_pipelines_hold_none_of_scikit_learns_fitted_state(task, method):
    data = (HERE / f"format-{FORMAT}" / f"{task}_{method}.skops").read_bytes()
    assert set(re.findall(rb'"__module__":"(sklearn[^"]*)"', data)) == {b"sklearn.pipeline"}


def test_every_estimator_in_the_package_is_allowed_and_lives_where_the_list_says():
    names = [info.name for info in pkgutil.walk_packages(skjam.__path__, "skjam.")]
    modules = [importlib.import_module(name) for name in names if name != "skjam.__main__"]
    defined = {
        value.__name__
        for module in modules
        for value in vars(module).values()
        if is_estimator(value) and value.__module__ == module.__name__
        if hasattr(value, "fit") and not (inspect.isabstract(value) or value.__name__[0] == "_")
    }
    assert defined - set(SKJAM_HOMES) == set()
    for name, home in SKJAM_HOMES.items():
        assert getattr(importlib.import_module(home), name).__name__ == name
