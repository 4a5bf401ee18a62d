"""Work sent to a real cluster gives the results of a serial run."""

import os

import numpy as np
import pytest
import torch
from dask.distributed import Client, LocalCluster
from joblib import Parallel, delayed, parallel_config
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

import skjam
from skjam.datasets import make_emitter_scenarios, make_jamming, make_wide_jamming_scenarios


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as client:
        yield client


def serial_and_distributed(client, job):
    """Return the job's result here and on the cluster, with one thread in both."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            serial = job()
    finally:
        torch.set_num_threads(before)
    client.run(torch.set_num_threads, 1)
    with parallel_config("dask"):
        assert os.getpid() not in Parallel()(delayed(os.getpid)() for _ in range(2))
        return serial, job()


def test_simulation(client):
    S, _ = make_wide_jamming_scenarios(40, random_state=0)
    transform = delayed(skjam.WideJammingSimulator().transform)
    _, parts = serial_and_distributed(client, lambda: Parallel()(map(transform, np.split(S, 4))))
    np.testing.assert_array_equal(np.vstack(parts), skjam.WideJammingSimulator().transform(S))


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (skjam.SpectrogramCNNClassifier(max_epochs=2, random_state=0), {"lr": [0.003, 0.01]}),
        (skjam.make_emitter_pipeline("paper", random_state=0), {"features__clac__step": [1, 2]}),
    ],
    ids=["network", "emitter chain"],
)
def test_search(client, model, grid):
    def search():
        pipe = make_pipeline(skjam.EmitterSimulator(), model)
        named = {f"{pipe.steps[1][0]}__{name}": values for name, values in grid.items()}
        found = GridSearchCV(
            pipe,
            named,
            scoring=lambda fitted, S, y: -log_loss(y, fitted.predict_proba(S)),
            cv=2,
            refit=False,
            error_score="raise",
        )
        return found.fit(*make_emitter_scenarios(8, random_state=0)).cv_results_["mean_test_score"]

    serial, distributed = serial_and_distributed(client, search)
    assert serial[0] != serial[1]
    np.testing.assert_array_equal(distributed, serial)


def test_scans(client, tmp_path):
    paths = [tmp_path / f"{seed}.cf32" for seed in range(3)]
    for seed, path in enumerate(paths):
        make_jamming(1, n_jammers=1, n_clean=8, random_state=seed)[0].tofile(path)
    serial, distributed = serial_and_distributed(
        client, lambda: Parallel()(map(delayed(skjam.scan), paths))
    )
    assert all(serial)
    assert distributed == serial
