"""Make the pretrained model's weights from the simulators alone, in under an hour on two cores.

One process simulates records and makes their views, and the other trains. A run that was stopped
goes on from its checkpoint.
"""

import argparse
import os
from pathlib import Path
from typing import NamedTuple

# Each record length needs its own kernels, and the default cache holds too few.
os.environ["ONEDNN_PRIMITIVE_CACHE_CAPACITY"] = os.environ["LRU_CACHE_CAPACITY"] = "8192"

import numpy as np
import torch
from tqdm import tqdm

import skjam
from skjam._validation import Records
from skjam.datasets import make_jamming_scenarios, make_wide_jamming_scenarios
from skjam.nn._survey_network import SurveyNetwork
from skjam.nn._survey_views import VIEW_CHANNELS, SurveyViews
from skjam.simulation import JAMMERS, WIDE_JAMMERS

BATCH_SIZE = 96
LENGTHS = (512, 650, 1024, 1500, 2000, 2048, 3000, 4096, 5000, 8000, 10000, 16384)


def wide(jammers, **settings):
    def source(count, n_samples, rng):
        S, Y = make_wide_jamming_scenarios(count, jammers=jammers, **settings, random_state=rng)
        return skjam.WideJammingSimulator(jammers, n_samples=n_samples).transform(S), Y

    return source


def paper(count, n_samples, rng, **radar):
    S, Y = make_jamming_scenarios(count, jnr_db=(0, 25), power_ratio_db=(-8, 8), random_state=rng)
    return skjam.JammingSimulator(n_samples=n_samples, **radar).transform(S[:count]), Y[:count]


def oversampled_paper(count, n_samples, rng):
    """The paper's jammers, crowded into the middle of a wider band, with another radar."""
    rate = 20e6 * 6 ** rng.random()
    pulse_width = max(rng.uniform(0.08, 0.45) * n_samples, 200) / rate
    radar = {
        "sample_rate": rate,
        "pulse_width": pulse_width,
        "bandwidth": np.clip(rng.uniform(8e6, 20e6), 40 / pulse_width, rate),
        "waveform": rng.choice(["lfm_up", "lfm_down"]),
        "isrj_slice_width": (0.04 * pulse_width, 0.2 * pulse_width),
        "false_target_delay": (0.05 * pulse_width, 0.5 * pulse_width),
        "n_false_targets": (3, 7),
        "am_bandwidth": (2e6, 40e6),
        "fm_sweep": (0, 50e6),
        "fm_deviation": (1.5e6, 5e6),
    }
    return paper(count, n_samples, rng, **radar)


class Stage(NamedTuple):
    n_steps: int
    rate_share: float
    # The shares of the steps at each of LENGTHS, and of the records from each of SOURCES.
    length_shares: tuple
    source_shares: tuple
    from_scratch: bool


SOURCES = (
    wide(WIDE_JAMMERS, n_jammers=(1, 3), jnr_db=(-3, 45), spread_db=10),
    wide(WIDE_JAMMERS, n_jammers=(1, 3), spread_db=25),
    wide(JAMMERS, n_jammers=(1, 2), jnr_db=(-3, 50), spread_db=24),
    wide(JAMMERS, n_jammers=(2, 4), jnr_db=(-3, 40), spread_db=12),
    wide(JAMMERS, n_jammers=0),
    paper,
    oversampled_paper,
)
# Long records and crowded bands are costly, so they get their share once the rest is learnt.
STAGES = (
    Stage(13500, 1, (3, 2, 5, 3, 48, 12, 4, 7, 5, 4, 4, 3), (46, 16, 14, 7, 12, 5), True),
    Stage(2400, 0.15, (2, 1, 4, 2, 28, 5, 6, 14, 12, 10, 10, 6), (40, 8, 12, 12, 9, 2, 17), False),
)
# A simulated batch is used a second time, mirrored in frequency, this many steps later.
REUSE_GAP = 100


def simulate(n_records, n_samples, source_shares, rng):
    counts = rng.multinomial(n_records, np.divide(source_shares, sum(source_shares))).tolist()
    parts = [make(n, n_samples, rng) for make, n in zip(SOURCES, counts, strict=False) if n]
    X = np.vstack([X for X, _ in parts])
    Y = np.vstack([np.pad(Y, ((0, 0), (0, len(WIDE_JAMMERS) - Y.shape[1]))) for _, Y in parts])
    # Padding and dropouts leave stretches of zeros, beside which noise is still only noise.
    for row in np.flatnonzero(~Y.any(axis=1) & (rng.random(len(Y)) < 0.06)):
        start, stop = np.sort(rng.integers(-n_samples, 2 * n_samples, 2)).clip(0)
        X[row, start:stop] = 0
    return Records(X).unit_power(), Y


class Batches(torch.utils.data.IterableDataset):
    def __init__(self, steps, stage, seed):
        self.steps, self.stage, self.seed = steps, stage, seed

    def __iter__(self):
        waiting = {}
        for step in self.steps:
            is_mirrored = step // REUSE_GAP % 2
            origin = step - REUSE_GAP * is_mirrored
            X, Y = waiting.pop(origin, None) or self.simulate(origin)
            if not is_mirrored:
                waiting[origin] = X, Y
            views = SurveyViews(torch.from_numpy(X.conj() if is_mirrored else X))
            made = {name: getattr(views, name)() for name in VIEW_CHANNELS}
            yield made, X.shape[1], torch.from_numpy(Y).float()

    def simulate(self, step):
        stage = self.stage
        rng = np.random.default_rng([self.seed, step if stage.from_scratch else step + 10**9])
        shares = np.divide(stage.length_shares, sum(stage.length_shares))
        n_samples = int(rng.choice(LENGTHS, p=shares))
        # The other lengths join once the stored statistics, which they rely on, have settled.
        if stage.from_scratch and step <= 0.15 * stage.n_steps:
            n_samples = 2000
        n_records = min(BATCH_SIZE, BATCH_SIZE * 2048 // n_samples)
        return simulate(n_records, n_samples, stage.source_shares, rng)


class Muon(torch.optim.Optimizer):
    """Momentum with orthogonalised steps. torch's own refuses kernels, and is slow on a CPU."""

    def __init__(self, parameters, lr, weight_decay):
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self):
        (group,) = self.param_groups
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            update = weight.grad.lerp(momentum.lerp_(weight.grad, 0.1), 0.9).flatten(1)
            update /= update.norm() + 1e-12
            for _ in range(4):
                gram = update @ update.T
                update = update.addmm(
                    gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), update, beta=3.4445
                )
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.sub_(update.view_as(weight), alpha=group["lr"])


def untrained_networks(seed):
    rng, designs = np.random.default_rng(seed), ("quick", "thorough")
    return torch.nn.ModuleDict(
        {name: SurveyNetwork(rng, design=name, n_outputs=len(WIDE_JAMMERS)) for name in designs}
    )


def train(networks, stage, seed, checkpoint):
    n_steps = stage.n_steps
    kernels, others = [], []
    for name, parameter in networks.named_parameters():
        is_kernel = parameter.ndim == 4 or name.endswith("hidden.weight")
        (kernels if is_kernel else others).append(parameter)
    rates = {
        Muon(kernels, lr=0, weight_decay=0.02): 0.015,
        torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0.02, fused=True): 0.002,
    }
    parts, first = (networks, *rates), 0
    if checkpoint.exists():
        *states, settings, first = torch.load(checkpoint)
        if settings != (n_steps, seed):
            raise SystemExit(f"{checkpoint} is from a run with other settings: delete it.")
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)

    steps = range(first, n_steps)
    loader = torch.utils.data.DataLoader(
        Batches(steps, stage, seed), batch_size=None, num_workers=1, prefetch_factor=8
    )
    for step, (views, n_samples, Y) in zip(tqdm(steps, mininterval=5), loader, strict=True):
        networks.zero_grad()
        is_settling = stage.from_scratch and step < 0.9 * n_steps
        for network in networks.values():
            # Statistics come from one length, or a batch's own would hide how lengths differ.
            network.learn_statistics(is_settling and n_samples in (2000, 2048))
            scores = network.head(network.embed_views(views, n_samples))
            loss = torch.nn.functional.binary_cross_entropy_with_logits(scores, Y, reduction="sum")
            (loss / BATCH_SIZE).backward()
        torch.nn.utils.clip_grad_norm_(networks.parameters(), 5)
        for optimizer, rate in rates.items():
            share = min(1, (step + 1) / 50, (1 - step / n_steps) / 0.8)
            optimizer.param_groups[0]["lr"] = rate * share * stage.rate_share
            optimizer.step()
        if (step + 1) % 1000 == 0 or step + 1 == n_steps:
            states = [part.state_dict() for part in parts]
            torch.save([*states, (n_steps, seed), step + 1], checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("build/weights.npz"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true", help="two steps, to check that it runs")
    args = parser.parse_args()
    torch.set_num_threads(1)
    args.output.parent.mkdir(parents=True, exist_ok=True)
    networks = untrained_networks(args.seed)
    checkpoints = [args.output.with_suffix(f".stage{number}") for number in (1, 2)]
    for stage, checkpoint in zip(STAGES, checkpoints, strict=True):
        train(networks, stage._replace(n_steps=2) if args.quick else stage, args.seed, checkpoint)
    weights = {name: value.numpy() for name, value in networks.state_dict().items()}
    np.savez_compressed(args.output, label_names=WIDE_JAMMERS, **weights)
    for checkpoint in checkpoints:
        checkpoint.unlink()
    print(f"Wrote {args.output}. To ship it, copy it to skjam/pretrained/weights.npz.")
