"""Trains one jamming recogniser under one condition, and keeps what the report needs."""

import _stand_ins
import numpy as np
import torch
from _jamming_grid import BY_JNR, CONVERGENCE_JNRS_DB, draw_records
from skorch.callbacks import Callback

import skjam

N_WATCHED = 300
STAND_IN_EPOCHS = 30


def unit_power(X):
    return X / np.sqrt(np.mean(np.abs(X) ** 2, axis=1, keepdims=True))


@torch.no_grad()
def in_batches(function, X):
    return torch.cat([function(batch) for batch in torch.from_numpy(X).split(100)]).numpy()


class Watch(Callback):
    """Notes the exact match on some test records after each epoch. Nothing is chosen by it."""

    def __init__(self, X, Y):
        self.X, self.Y = X, Y

    def on_epoch_end(self, net, **_):
        predicted = in_batches(net.module_.eval(), self.X) >= 0
        net.history.record("exact_match", np.all(predicted == self.Y, axis=1).mean())


class EmbedBeforeTraining(Callback):
    """Keeps the pretrained network's embeddings, which are those that the prototypes lie among."""

    def __init__(self, X):
        self.X = X

    def on_train_begin(self, net, **_):
        self.embeddings_ = in_batches(net.module_.eval().embed, self.X)


def curves(history):
    epochs = [epoch for epoch in history if epoch.get("stage") != "pretrain"]
    keys = {"train_loss", "exact_match"} & epochs[0].keys()
    return {key: [epoch[key] for epoch in epochs] for key in keys}


def run_paper_network(training, singles, test, callbacks, settings, class_representations=True):
    X_test, Y_test = test
    is_single = Y_test.sum(axis=1) == 1
    if class_representations:
        training = map(np.vstack, zip(training, singles, strict=True))
        callbacks = [*callbacks, EmbedBeforeTraining(unit_power(X_test[is_single]))]
    model = skjam.make_jamming_pipeline("paper", random_state=settings.seed)[-1]
    model.estimator.set_params(
        class_representations=class_representations,
        max_epochs=settings.epochs,
        pretrain_epochs=settings.pretrain_epochs,
        callbacks=callbacks,
    )
    if settings.quick:
        model.estimator.set_params(channels=(2, 2, 2, 2), n_hidden=4)
    network = model.fit(*training).estimator_
    probabilities = model.predict_proba(X_test)
    result = curves(network.history_) | {
        "predicted": probabilities >= model.thresholds_,
        "probabilities": probabilities,
        "thresholds": model.thresholds_,
    }
    if class_representations:
        result["embeddings"] = network.callbacks[-1].embeddings_
        result["embedded_labels"] = Y_test[is_single].argmax(axis=1)
        result["prototypes"] = network.prototypes_
    return result


def run_plain_paper_network(*arguments):
    return run_paper_network(*arguments, class_representations=False)


def run_default(training, _singles, test, callbacks, settings):
    model = skjam.make_jamming_pipeline(random_state=settings.seed)[-1]
    model.set_params(callbacks=callbacks, max_epochs=1 if settings.quick else None).fit(*training)
    probabilities = model.predict_proba(test[0])
    return curves(model.history_) | {
        "predicted": probabilities >= 0.5,
        "probabilities": probabilities,
    }


def run_minirocket(training, _singles, test, _callbacks, settings):
    # Imported here, so that the other models run without aeon.
    from _minirocket import make_minirocket

    X, Y = training
    model = make_minirocket(settings.seed).fit(unit_power(X), Y)
    return {"predicted": model.predict(unit_power(test[0]))}


def fit_stand_in(build, n_outputs, criterion, X, targets, callbacks, settings):
    torch.manual_seed(settings.seed)
    n_epochs = 2 if settings.quick else STAND_IN_EPOCHS
    return _stand_ins.train(
        build(n_outputs), criterion, unit_power(X), targets, n_epochs, callbacks
    )


def run_image_stand_in(training, _singles, test, callbacks, settings):
    X, Y = training
    build, criterion = _stand_ins.image_network, torch.nn.BCEWithLogitsLoss
    net = fit_stand_in(build, Y.shape[1], criterion, X, Y.astype("f4"), callbacks, settings)
    return curves(net.history) | {"predicted": net.predict(unit_power(test[0])) >= 0}


def run_sequence_stand_in(training, _singles, test, _callbacks, settings):
    X, Y = training
    combinations, classes = np.unique(Y, axis=0, return_inverse=True)
    build, criterion = _stand_ins.sequence_network, torch.nn.CrossEntropyLoss
    net = fit_stand_in(build, len(combinations), criterion, X, classes, (), settings)
    likeliest = net.predict(unit_power(test[0])).argmax(axis=1)
    return curves(net.history) | {"predicted": combinations[likeliest]}


MODELS = {
    "ml-cr-cv-cnn": run_paper_network,
    "ml-cv-cnn": run_plain_paper_network,
    "default": run_default,
    "minirocket": run_minirocket,
    "image-stand-in": run_image_stand_in,
    "1d-stand-in": run_sequence_stand_in,
}


def measure(model, condition, settings):
    training, singles, test = draw_records(
        condition, settings.n_train, settings.n_test, settings.seed
    )
    X_test, Y_test = test
    is_watched = condition in BY_JNR and condition.jnr_db in CONVERGENCE_JNRS_DB
    callbacks = [Watch(unit_power(X_test[:N_WATCHED]), Y_test[:N_WATCHED])] if is_watched else []
    return {"truth": Y_test} | MODELS[model](training, singles, test, callbacks, settings)
