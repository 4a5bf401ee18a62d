"""The compound-jamming paper's classifier and its training stages."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from skorch.callbacks import LRScheduler
from torch import Tensor

from skjam._validation import Indices, Records, Seed, check_choice, check_number
from skjam.classifiers._lvq import LVQClassifier
from skjam.nn._base import NeuralClassifier, check_channels, record_loader
from skjam.nn._complex_network import KERNEL_SIZES, AttentionHead, ComplexNetwork, n_dense_inputs
from skjam.nn._layers import Linear
from skjam.nn._training import Batches, Loader, to_targets

# With their gradient and Adagrad's sums, this many complex weights take 6 GB.
_MAX_DENSE_WEIGHTS = 2**28
# Fewer lone records of a label than this teach the layers too little to freeze them.
_MIN_LONE_RECORDS = 10


class MLCRCVCNNClassifier(NeuralClassifier):
    """The multi-label, class-representation, complex-valued CNN (ML-CR-CV-CNN).

    It is pretrained on the records that hold one label, LVQ finds a prototype of each label's
    embeddings, and then, with three convolutions frozen, the rest learns every record through
    attention that the prototypes guide. The defaults are the paper's network and recipe.

    If some label occurs alone fewer than ten times, pretraining is multi-label and on all
    records. A label that never occurs alone takes the mean embedding of its records as its
    prototype, and one that never occurs takes zeros. With 1-D ``y`` this is the paper's
    single-label network, trained whole.

    Parameters
    ----------
    max_epochs : int, default=120
        Epochs of the last (or only) stage.
    pretrain_epochs : int, default=20
        Epochs of pretraining, which the paper leaves open.
    batch_size : int, default=32
    lr : float, default=0.01
        Adagrad's first learning rate in each stage.
    lr_halving_epochs : int, default=30
        Epochs after which the learning rate halves.
    channels : four ints, default=(32, 64, 128, 256)
        Complex channels of the convolutions.
    n_hidden : int, default=256
        Complex units of the dense layer.
    class_representations : bool, default=True
        False is the paper's ML-CV-CNN: trained whole, without pretraining or attention.
    cache_size : float, default=1024
        Megabytes kept of the frozen layers' output. Records beyond that are recomputed in each
        epoch, with the same result.
    validation_fraction : float, default=0
        Share of the records held out to report ``valid_loss``, which ``EarlyStopping`` needs.
    callbacks : list of skorch callbacks, default=None
        Applied to the last stage.
    device : {"cpu", "cuda", "auto"}, default="cpu"
        A fitted model predicts on the CPU wherever there is no GPU.
    verbose : int, default=0
        1 shows a progress bar.
    random_state : int, Generator, RandomState or None, default=None

    Attributes
    ----------
    prototypes_ : ndarray of shape (n_labels, 2 * n_hidden)
        The class representations, among the embeddings of the pretrained network. With 1-D
        ``y`` they are among those of :meth:`embed`. Absent if ``class_representations=False``.
    history_ : list of dict
        Per epoch: ``stage`` ("pretrain" or "train"), ``epoch``, ``train_loss``, ``event_lr``,
        and what callbacks record.
    weights_ : dict of ndarray
    classes_ : ndarray
        The classes, or the column numbers of a multi-label ``y``.
    label_names_ : ndarray
        The column names, if ``y`` was a multi-label DataFrame.

    Examples
    --------
    >>> from skjam.datasets import make_jamming
    >>> X, Y = make_jamming(2, random_state=0)
    >>> model = MLCRCVCNNClassifier(max_epochs=1, pretrain_epochs=1, channels=(2, 2, 4, 4))
    >>> model.fit(X, Y).predict(X).shape, model.prototypes_.shape
    ((32, 4), (4, 512))
    """

    def __init__(
        self,
        *,
        max_epochs: int = 120,
        pretrain_epochs: int = 20,
        batch_size: int = 32,
        lr: float = 0.01,
        lr_halving_epochs: int = 30,
        channels: Sequence[int] = (32, 64, 128, 256),
        n_hidden: int = 256,
        class_representations: bool = True,
        cache_size: float = 1024,
        validation_fraction: float = 0.0,
        callbacks: Sequence[Any] | None = None,
        device: str = "cpu",
        verbose: int = 0,
        random_state: Seed = None,
    ) -> None:
        self.max_epochs = max_epochs
        self.pretrain_epochs = pretrain_epochs
        self.batch_size = batch_size
        self.lr = lr
        self.lr_halving_epochs = lr_halving_epochs
        self.channels = channels
        self.n_hidden = n_hidden
        self.class_representations = class_representations
        self.cache_size = cache_size
        self.validation_fraction = validation_fraction
        self.callbacks = callbacks
        self.device = device
        self.verbose = verbose
        self.random_state = random_state

    def _check_parameters(self) -> None:
        for name in ("max_epochs", "lr_halving_epochs", "n_hidden"):
            check_number(name, getattr(self, name), at_least=1, integer=True)
        check_number("pretrain_epochs", self.pretrain_epochs, at_least=0, integer=True)
        check_number("cache_size", self.cache_size, at_least=0)
        check_choice("class_representations", self.class_representations, (True, False))

    def _build_network(self, rng: np.random.Generator) -> ComplexNetwork:
        return ComplexNetwork(rng, **self.architecture_).float()

    def _fit_network(
        self,
        records: Records,
        labels: Indices,
        training_rows: Indices,
        validation_rows: Indices,
        rng: np.random.Generator,
    ) -> ComplexNetwork:
        channels = check_channels(self.channels, len(KERNEL_SIZES))
        n_weights = n_dense_inputs(records.n_samples, channels) * self.n_hidden
        if n_weights > _MAX_DENSE_WEIGHTS:
            raise ValueError(
                f"Records of {records.n_samples} samples need {n_weights:,} dense weights, and "
                f"the limit is {_MAX_DENSE_WEIGHTS:,}. Lower n_hidden or the last of channels, "
                "or use SpectrogramCNNClassifier, whose size does not depend on the length."
            )
        attention = bool(self.class_representations and self.multilabel_)
        self.architecture_ = {
            "n_samples": records.n_samples,
            "channels": channels,
            "n_hidden": int(self.n_hidden),
            "n_outputs": len(self.classes_),
            "attention": attention,
        }
        self.__dict__.pop("prototypes_", None)
        network = self._build_network(rng).to(self._device())
        load = record_loader(records, labels)
        if attention:
            self._pretrain(network, records, labels, training_rows, rng)
            load = self._frozen_loader(network, records, labels)
        training = Batches(training_rows, load, rng)
        self._run_stage("train", network, training, validation_rows, self.multilabel_)
        if self.class_representations and not self.multilabel_:
            one_hot = labels[:, None] == np.arange(len(self.classes_))
            self.prototypes_ = self._find_prototypes(network, records, one_hot, training_rows, rng)
        return network

    def _pretrain(
        self,
        network: ComplexNetwork,
        records: Records,
        labels: Indices,
        rows: Indices,
        rng: np.random.Generator,
    ) -> None:
        """Train under a temporary linear head, then give the attention head its prototypes."""
        head = network.head
        assert isinstance(head, AttentionHead)
        lone_rows = rows[labels[rows].sum(axis=1) == 1]
        lone_counts = labels[lone_rows].sum(axis=0)[labels[rows].any(axis=0)]
        if len(lone_counts) > 1 and lone_counts.min() >= _MIN_LONE_RECORDS:
            training = Batches(lone_rows, record_loader(records, labels.argmax(axis=1)), rng)
        else:
            training = Batches(rows, record_loader(records, labels), rng)
        if self.pretrain_epochs:
            network.head = Linear(2 * self.n_hidden, len(self.classes_), rng).float()
            self._run_stage("pretrain", network, training, rows[:0], training.rows is rows)
            network.head = head
        self.prototypes_ = self._find_prototypes(network.eval(), records, labels, rows, rng)
        # One common factor, which the next layer could absorb, keeps its tanh out of saturation.
        scale = np.sqrt(np.mean(self.prototypes_**2)) or 1
        head.prototypes.copy_(torch.from_numpy(self.prototypes_ / scale))

    def _find_prototypes(
        self,
        network: ComplexNetwork,
        records: Records,
        labels: NDArray[Any],
        rows: Indices,
        rng: np.random.Generator,
    ) -> NDArray[np.float64]:
        is_lone = labels[rows].sum(axis=1) == 1
        never_alone = ~labels[rows[is_lone]].any(axis=0)
        needed = is_lone | labels[rows][:, never_alone].any(axis=1)
        rows, is_lone = rows[needed], is_lone[needed]
        if not len(rows):
            return np.zeros((labels.shape[1], 2 * self.n_hidden))
        embeddings = self._apply(network.embed, records, rows).astype(float)
        prototypes = labels[rows].T @ embeddings / np.maximum(labels[rows].sum(axis=0), 1)[:, None]
        classes = labels[rows[is_lone]].argmax(axis=1)
        if len(np.unique(classes)) > 1:
            lvq = LVQClassifier(random_state=rng).fit(embeddings[is_lone], classes)
            prototypes[lvq.classes_] = lvq.prototypes_
        return prototypes

    def _frozen_loader(self, network: ComplexNetwork, records: Records, labels: Indices) -> Loader:
        """Freeze the early blocks, and return a loader of their output, cached where it fits."""
        network.early_blocks.requires_grad_(False)

        def compute(rows: Indices) -> NDArray[np.float32]:
            return self._apply(network.early_features, records, rows)

        record_bytes = compute(np.arange(1)).nbytes
        n_cached = min(len(records), int(self.cache_size * 2**20 // record_bytes))
        cache = compute(np.arange(max(n_cached, 1)))

        def load(rows: Indices) -> tuple[Tensor, Tensor]:
            features = cache.take(rows, axis=0, mode="clip")
            missed = rows >= len(cache)
            if missed.any():
                features[missed] = compute(rows[missed])
            return torch.from_numpy(features), to_targets(labels[rows])

        return load

    def _run_stage(
        self,
        stage: str,
        network: ComplexNetwork,
        training: Batches,
        validation_rows: Indices,
        multilabel: bool,
    ) -> None:
        is_last = stage == "train"
        schedule = LRScheduler("StepLR", step_size=self.lr_halving_epochs, gamma=0.5)
        self._train(
            network,
            training,
            validation_rows,
            training.load,
            stage=stage,
            multilabel=multilabel,
            max_epochs=self.max_epochs if is_last else self.pretrain_epochs,
            callbacks=[schedule, *((self.callbacks or ()) if is_last else ())],
            optimizer=torch.optim.Adagrad,
            optimizer__fused=self._device() == "cpu",
        )
