"""Stand-ins for the baselines of the compound-jamming paper, which does not describe their layers.

They are plain networks of the same two kinds, and say nothing about the originals' own scores.
"""

from itertools import pairwise

import torch
from skorch import NeuralNet
from skorch.callbacks import LRScheduler
from torch import nn
from torch.optim.lr_scheduler import OneCycleLR

BATCH_SIZE = 32


class PooledNetwork(nn.Module):
    """Strided convolutions along one or two axes, pooled by mean and maximum."""

    def __init__(self, view, widths, kernel, stride, n_outputs):
        super().__init__()
        self.view = view
        is_image = len(kernel) == 2
        convolution, norm = (nn.Conv2d, nn.BatchNorm2d) if is_image else (nn.Conv1d, nn.BatchNorm1d)
        padding = [size // 2 for size in kernel]
        self.layers = nn.Sequential()
        for n_in, n_out in pairwise(widths):
            self.layers.extend(
                [convolution(n_in, n_out, kernel, stride, padding), norm(n_out), nn.ReLU()]
            )
        self.head = nn.Sequential(
            nn.Linear(2 * widths[-1], 64), nn.ReLU(), nn.Linear(64, n_outputs)
        )

    def forward(self, records):
        maps = self.layers(self.view(records)).flatten(2)
        return self.head(torch.cat([maps.mean(dim=2), maps.amax(dim=2)], dim=1))


def log_spectrogram(records):
    spectra = torch.stft(records, 64, 32, window=torch.hann_window(64), return_complex=True)
    return torch.fft.fftshift(spectra.abs(), dim=1).add(0.1).log()[:, None]


def i_and_q(records):
    return torch.view_as_real(records).transpose(1, 2)


def image_network(n_labels):
    """Return a multi-label CNN on time-frequency images, in place of MLAMC."""
    return PooledNetwork(log_spectrogram, (1, 16, 32, 64), (3, 3), 2, n_labels)


def sequence_network(n_combinations):
    """Return a 1-D CNN with one class per combination, in place of the paper's 1D-CNN."""
    return PooledNetwork(i_and_q, (2, 32, 32, 64), (9,), 4, n_combinations)


def train(network, criterion, X, targets, n_epochs, callbacks=()):
    """Return the skorch net, fitted with AdamW in one cycle."""
    n_steps = n_epochs * -(-len(X) // BATCH_SIZE)
    schedule = LRScheduler(OneCycleLR, max_lr=0.005, total_steps=n_steps, step_every="batch")
    net = NeuralNet(
        network,
        criterion,
        optimizer=torch.optim.AdamW,
        max_epochs=n_epochs,
        batch_size=BATCH_SIZE,
        iterator_train__shuffle=True,
        train_split=None,
        predict_nonlinearity=None,
        callbacks=[schedule, *callbacks],
        verbose=0,
    ).fit(X, targets)
    # skorch swallows Ctrl-C, and a half-trained network must not be saved as a result.
    if sum("train_loss" in epoch for epoch in net.history) < n_epochs:
        raise KeyboardInterrupt
    return net
