"""The default neural classifier."""

from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from itertools import count
from math import ceil, sqrt
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from skorch.callbacks import LRScheduler
from torch import Tensor, nn

from skjam._validation import Indices, Records, Seed, check_choice, check_number
from skjam.nn._augmentation import Augmenter
from skjam.nn._base import NeuralClassifier, check_channels, record_loader
from skjam.nn._plain_noise import plain_noises, summarise_views, unlike_every_label
from skjam.nn._spectrogram_network import IMAGE_LAYERS, SpectrogramNetwork
from skjam.nn._starting_weights import starting_weights
from skjam.nn._survey_network import SurveyNetwork
from skjam.nn._training import Batches, to_targets

_SWITCHES = ("time_shift", "random_phase", "add_noise", "mix_records")
_WARM_UP_SHARE = 0.1
# Under the output layer, pretrained weights learn at this share of the rate, so as not to forget.
_FINE_TUNING_SHARE = 0.15


class SpectrogramCNNClassifier(NeuralClassifier):
    """A compact, shift-invariant network for any IQ classes, multi-label or multi-class.

    It sees spectrograms, the spectra of the record and of its powers, the envelope and the lag
    product, so it tells phase codes apart as well as shapes in time and frequency. Records are
    read a batch at a time: a memory-mapped ``X`` may be larger than memory.

    A multi-label model also trains on plain noise with no label, white and through the records'
    own passband, so that it stays quiet without clean records. If one of the labels looks like
    such noise itself (barrage), that noise and ``add_noise`` are left out.

    Parameters
    ----------
    max_epochs : int, default=None
        None is 20 epochs for 1,500 records, and scales with the inverse square root of their
        number: small sets get enough steps, and large ones finish. With ``pulse`` it is three
        times as many, since the extra views pay off only with longer training.
    batch_size : int, default=32
    lr : float, default=0.007
        AdamW's peak learning rate, in one linear cycle.
    channels : four ints, default=(16, 32, 32, 48)
        Widths of the spectrogram's convolutions. Wider is slower and suits large sets.
    pulse : array-like of shape (n_pulse_samples,), default=None
        The radar's own waveform at the records' sample rate, for matched-filter views.
    init : "pretrained", fitted SpectrogramCNNClassifier, Pipeline or ``weights_``, default=None
        Starting weights, which survive ``clone``. Outputs start afresh, except for labels of the
        same name (or, without names, the same number of labels). ``"pretrained"`` brings its own
        network, which ignores ``channels``, takes no ``pulse`` and needs half the epochs.
    time_shift : bool, default=True
        Shift training records circularly by up to a sixteenth of their length, and in some
        replace as much of the end by zeros.
    random_phase : bool, default=True
        Rotate them. No view depends on the overall phase, so this only varies the sums.
    add_noise : bool, default=True
        Add noise, 10 to 30 dB under the record, to some of them.
    mix_records : bool, default=True
        Sum multi-label records that share no label, which teaches unseen combinations.
    frequency_shift : bool or float, default=False
        Shift them in frequency by up to this share of the sample rate; True is 0.5, the whole
        band. Off, because a carrier frequency often is the label.
    validation_fraction : float, default=0
        Share of the records held out to report ``valid_loss``, which ``EarlyStopping`` needs.
    callbacks : list of skorch callbacks, default=None
    device : {"cpu", "cuda", "auto"}, default="cpu"
        A fitted model predicts on the CPU wherever there is no GPU.
    verbose : int, default=0
        1 shows a progress bar.
    random_state : int, Generator, RandomState or None, default=None

    Attributes
    ----------
    history_ : list of dict
        Per epoch: ``stage``, ``epoch``, ``train_loss``, and what callbacks record.
    weights_ : dict of ndarray
    classes_ : ndarray
        The classes, or the column numbers of a multi-label ``y``.
    label_names_ : ndarray
        The column names, if ``y`` was a multi-label DataFrame.

    Examples
    --------
    >>> from skjam.datasets import make_jamming
    >>> X, Y = make_jamming(2, random_state=0)
    >>> SpectrogramCNNClassifier(max_epochs=2).fit(X, Y).predict(X).shape
    (32, 4)
    """

    def __init__(
        self,
        *,
        max_epochs: int | None = None,
        batch_size: int = 32,
        lr: float = 0.007,
        channels: Sequence[int] = (16, 32, 32, 48),
        pulse: ArrayLike | None = None,
        init: Any = None,
        time_shift: bool = True,
        random_phase: bool = True,
        add_noise: bool = True,
        mix_records: bool = True,
        frequency_shift: bool | float = False,
        validation_fraction: float = 0.0,
        callbacks: Sequence[Any] | None = None,
        device: str = "cpu",
        verbose: int = 0,
        random_state: Seed = None,
    ) -> None:
        self.max_epochs = max_epochs
        self.batch_size = batch_size
        self.lr = lr
        self.channels = channels
        self.pulse = pulse
        self.init = init
        self.time_shift = time_shift
        self.random_phase = random_phase
        self.add_noise = add_noise
        self.mix_records = mix_records
        self.frequency_shift = frequency_shift
        self.validation_fraction = validation_fraction
        self.callbacks = callbacks
        self.device = device
        self.verbose = verbose
        self.random_state = random_state

    def __sklearn_clone__(self) -> Self:
        twin: Self = super().__sklearn_clone__()
        twin.init = deepcopy(self.init)  # A clone of a fitted model would be unfitted.
        return twin

    def _check_parameters(self) -> None:
        if self.max_epochs is not None:
            check_number("max_epochs", self.max_epochs, at_least=1, integer=True)
        if self.init is self:
            raise ValueError("init cannot be the model itself: pass init=model.weights_.")
        for name in _SWITCHES:
            check_choice(name, getattr(self, name), (True, False))
        if not isinstance(self.frequency_shift, bool | np.bool_):
            check_number("frequency_shift", self.frequency_shift, at_least=0, at_most=0.5)

    def _build_network(self, rng: np.random.Generator) -> nn.Module:
        kind = SurveyNetwork if "design" in self.architecture_ else SpectrogramNetwork
        return kind(rng, **self.architecture_).float()

    def _fit_network(
        self,
        records: Records,
        labels: Indices,
        training_rows: Indices,
        validation_rows: Indices,
        rng: np.random.Generator,
    ) -> nn.Module:
        pulse = self._unit_pulse(records.n_samples)
        start = None if self.init is None else starting_weights(self.init, self)
        is_fine_tuning = start is not None and start.is_survey_network
        if is_fine_tuning and len(pulse):
            raise ValueError("The pretrained network knows no waveform: leave out pulse or init.")
        channels = check_channels(self.channels, len(IMAGE_LAYERS))
        own = {"channels": channels, "pulse_length": len(pulse)}
        self.architecture_ = {"design": "thorough"} if is_fine_tuning else own
        self.architecture_["n_outputs"] = len(self.classes_)
        network = self._build_network(rng)
        if start is not None:
            start.load_into(network)
        if isinstance(network, SpectrogramNetwork):
            network.pulse.copy_(torch.view_as_real(torch.from_numpy(pulse)))
        network.to(self._device())
        augment = self._augmenter(records, labels, training_rows, rng)

        usual_epochs = 10 if is_fine_tuning else 60 if len(pulse) else 20
        n_epochs = self.max_epochs or ceil(usual_epochs * sqrt(1500 / len(training_rows)))
        n_steps = n_epochs * ceil(len(training_rows) / self.batch_size)
        steps = count()

        def load(rows: Indices) -> tuple[Tensor, Tensor]:
            batch, targets = augment(records.unit_power(rows), labels[rows], next(steps) / n_steps)
            return torch.from_numpy(batch), to_targets(targets)

        def one_cycle(step: int) -> float:
            rising = (step + 1) / (_WARM_UP_SHARE * n_steps)
            return min(1, rising, (1 - step / n_steps) / (1 - _WARM_UP_SHARE))

        schedule = LRScheduler("LambdaLR", lr_lambda=one_cycle, step_every="batch")
        slowed = ("[!h]*", "hidden.*") if is_fine_tuning else ()  # All but the head.
        self._train(
            network,
            Batches(training_rows, load, rng),
            validation_rows,
            record_loader(records, labels),
            stage="train",
            multilabel=self.multilabel_,
            max_epochs=n_epochs,
            callbacks=[schedule, *(self.callbacks or ())],
            optimizer=torch.optim.AdamW,
            optimizer__param_groups=[(p, {"lr": _FINE_TUNING_SHARE * self.lr}) for p in slowed],
            optimizer__betas=(0.9, 0.98),
            optimizer__weight_decay=0.05,
            optimizer__fused=True,
        )
        return network

    def _unit_pulse(self, n_samples: int) -> NDArray[np.complex64]:
        if self.pulse is None:
            return np.zeros(0, np.complex64)
        shape = np.shape(self.pulse)
        if len(shape) != 1 and (len(shape) != 2 or 2 not in shape):
            raise ValueError(f"pulse must be one array of IQ samples; got shape {shape}.")
        pulse = Records(np.asarray(self.pulse)[None], "pulse").unit_power()[0]
        if len(pulse) > n_samples or not pulse.any():
            raise ValueError(f"pulse must be non-zero and fit in a record of {n_samples} samples.")
        return pulse

    def _augmenter(
        self,
        records: Records,
        labels: Indices,
        rows: Indices,
        rng: np.random.Generator,
    ) -> Augmenter:
        is_real = not records.unit_power(rows[:64]).imag.any()
        if is_real and self.frequency_shift:
            raise ValueError("frequency_shift needs complex records, but these are real.")
        augmenter = Augmenter(
            rng,
            records.n_samples,
            is_real,
            time_shift=self.time_shift,
            frequency_shift=min(float(self.frequency_shift), 0.5),
            random_phase=self.random_phase,
            add_noise=self.add_noise,
            mix_records=self.mix_records and self.multilabel_,
        )
        if self.multilabel_:
            noises = plain_noises(records.unit_power(rows[:64]), is_real, rng)
            summarise = partial(self._apply, summarise_views)
            quiet = unlike_every_label(noises, summarise, records, labels, rows)
            augmenter.unlabelled_noises = quiet
            # Added noise would be an unmarked case of the label that looks like it.
            augmenter.add_noise &= len(quiet) == len(noises)
        return augmenter
