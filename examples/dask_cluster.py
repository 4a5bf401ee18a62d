"""Simulate, search a grid and scan files on a Dask cluster."""

import argparse
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from dask.distributed import Client, LocalCluster
from joblib import Parallel, delayed, parallel_config
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import skjam

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scheduler", nargs="?", help="its address (default: a local cluster)")
    parser.add_argument("files", nargs="*", type=Path, help="recordings that every worker can see")
    parser.add_argument("--quick", action="store_true", help="a tiny run, to check the script")
    args = parser.parse_args()

    with ExitStack() as stack:
        cluster = args.scheduler or stack.enter_context(
            LocalCluster(host="127.0.0.1", threads_per_worker=1, dashboard_address=None)
        )
        stack.enter_context(Client(cluster))
        stack.enter_context(parallel_config("dask"))

        S, Y = skjam.datasets.make_jamming_scenarios(2 if args.quick else 50, random_state=0)
        simulator = skjam.JammingSimulator()
        X = np.vstack(Parallel()(map(delayed(simulator.transform), np.array_split(S, 8))))
        print(f"Simulated {len(X)} records")

        network = skjam.SpectrogramCNNClassifier(max_epochs=1 if args.quick else 10, random_state=0)
        grid = {"spectrogramcnnclassifier__lr": [0.003, 0.01]}
        search = GridSearchCV(make_pipeline(simulator, network), grid, cv=3).fit(S, Y)
        print(f"Best of the grid: {search.best_params_}, exact match {search.best_score_:.3f}")

        scans = Parallel()(delayed(skjam.scan)(path.resolve()) for path in args.files)
        for path, events in zip(args.files, scans, strict=True):
            print(f"{path}: {len(events)} events")
