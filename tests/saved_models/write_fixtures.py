"""Write a small saved file of each estimator, with inputs and the outputs that it must keep giving.

    python tests/saved_models/write_fixtures.py

Files that exist are kept, because they stand for what users hold. Run it after adding an estimator
or raising the format. ``--rewrite`` is only for a format that has not been released.
"""

import argparse
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from skorch.callbacks import EarlyStopping

import skjam
from skjam import datasets
from skjam.persistence import FORMAT
from skjam.scanning import KnownPulses, Receiver
from skjam.simulation import ReceiverImpairments

METHODS = ("predict", "predict_proba", "decision_function", "transform", "embed", "novelty")
ALREADY_FITTED = object()
SMALL_NETWORK = {"max_epochs": 6, "channels": (4, 4, 4, 4), "random_state": 0}
SMALL_PAPER_NETWORK = {
    "max_epochs": 3,
    "pretrain_epochs": 2,
    "channels": (2, 2, 4, 4),
    "n_hidden": 8,
}


def compressible_pretrained():
    """Return the pretrained networks with weights that repeat: the real ones take megabytes."""
    model = skjam.load_pretrained()
    for network in (model, model.screen_):
        network.weights_ = {
            name: np.resize(values.ravel()[:251], values.shape)
            for name, values in network.weights_.items()
        }
    return model


def compress(path):
    with ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def cases():
    """Return each file's name with its model, inputs and labels."""
    rng = np.random.default_rng(0)
    y = np.array(["low", "middle", "high"] * 8)
    index = np.arange(24) % 3
    features = rng.normal(size=(24, 5)) + index[:, None]
    tones = 3 * np.exp(1j * np.outer(0.5 + index, np.arange(256))) * (np.arange(256) > 90)
    records = (tones + rng.normal(size=(24, 512)).view(complex)).astype(np.complex64)
    Y = pd.DataFrame({"low": index == 0, "not high": index < 2}).astype(int)
    small_wvd = skjam.WVDAutoTerm(grid_shape=(12, 12))
    table = [skjam.Emitter([(5.2e9, 5.3e9)], (0.1e-6, 0.2e-6), 1e14, (0.0, 3.0))]

    jamming, jamming_paper = (
        skjam.make_jamming_pipeline(method, random_state=0) for method in ("default", "paper")
    )
    jamming[-1].set_params(**SMALL_NETWORK)
    jamming_paper[-1].estimator.set_params(**SMALL_PAPER_NETWORK)
    emitter = skjam.make_emitter_pipeline(sample_rate=1e9, center_frequency=5e9, random_state=0)
    emitter_paper = skjam.make_emitter_pipeline("paper", X_target=records[:6], random_state=0)
    return {
        "CLACFeatures": (skjam.CLACFeatures(), small_wvd.fit_transform(records), y),
        "EmitterSimulator": (
            skjam.EmitterSimulator(table, n_samples=256),
            datasets.make_emitter_scenarios(4, emitters=table, random_state=0)[0],
            None,
        ),
        "JammingSimulator": (
            skjam.JammingSimulator(n_samples=512),
            datasets.make_jamming_scenarios(4, n_jammers=4, n_clean=0, random_state=0)[0],
            None,
        ),
        "KnownPulses": (KnownPulses(), records, y),
        "LVQClassifier": (skjam.LVQClassifier(random_state=0), features, y),
        "MLCRCVCNNClassifier": (
            skjam.MLCRCVCNNClassifier(**SMALL_PAPER_NETWORK, random_state=0),
            records,
            y,
        ),
        "NoiseAugmentedClassifier": (
            skjam.NoiseAugmentedClassifier(
                skjam.LVQClassifier(), transformer=skjam.PulseFeatures(), random_state=0
            ),
            records,
            y,
        ),
        "PretrainedClassifier": (
            compressible_pretrained(),
            datasets.make_wide_jamming(4, n_samples=512, random_state=0)[0],
            ALREADY_FITTED,
        ),
        "PulseFeatures": (skjam.PulseFeatures(), records, y),
        "RVMClassifier": (skjam.RVMClassifier(), features, y),
        "Receiver": (Receiver(1e6, 433e6), records, y),
        "ReceiverImpairments": (ReceiverImpairments(random_state=0), records, y),
        "SHLAReducer": (skjam.SHLAReducer(n_components=2, random_state=0), features, y),
        "SpectrogramCNNClassifier": (
            skjam.SpectrogramCNNClassifier(
                **SMALL_NETWORK,
                pulse=tones[0, -64:],
                validation_fraction=0.25,
                callbacks=[EarlyStopping()],
            ),
            records,
            y,
        ),
        "ThresholdCalibrator": (skjam.ThresholdCalibrator(skjam.RVMClassifier()), features, Y),
        "WVDAutoTerm": (small_wvd, records, y),
        "WideJammingSimulator": (
            skjam.WideJammingSimulator(n_samples=256),
            datasets.make_wide_jamming_scenarios(4, n_jammers=3, random_state=0)[0],
            None,
        ),
        "emitter_default": (emitter, records, y),
        "emitter_paper": (emitter_paper, records, y),
        "jamming_default": (jamming, records, Y),
        "jamming_paper": (jamming_paper, records, Y),
        "search": (
            GridSearchCV(
                make_pipeline(skjam.RVMClassifier()),
                {"rvmclassifier__gamma": [0.1, 1.0]},
                scoring=make_scorer(skjam.metrics.partial_accuracy, at_least=2),
                cv=KFold(2),
            ),
            features,
            Y,
        ),
    }


def write(folder):
    folder.mkdir(exist_ok=True)
    for name, (model, X, y) in cases().items():
        path = folder / f"{name}.skops"
        if not path.exists():
            if y is not ALREADY_FITTED:
                model.fit(X, y)
            outputs = {m: getattr(model, m)(X[:4]) for m in METHODS if hasattr(model, m)}
            plain = {m: a.astype(str) if a.dtype == object else a for m, a in outputs.items()}
            np.savez(path.with_suffix(".npz"), X=X[:4], **plain)
            skjam.save(model, path)
            if path.stat().st_size > 2**19:
                compress(path)
            print("wrote", path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rewrite", action="store_true", help="replace this format's files")
    folder = Path(__file__).with_name(f"format-{FORMAT}")
    if parser.parse_args().rewrite:
        for old in folder.glob("*"):
            old.unlink()
    write(folder)
