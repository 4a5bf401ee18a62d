"""Make the pretrained model's weights from the simulators alone, in under an hour on two cores.

One process simulates records and makes their views, and the other trains. A run that was stopped
goes on from its checkpoint.
"""

import argparse
import os
from pathlib import Path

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

# Share of the steps at each record length.
LENGTHS = {512: 3, 650: 2, 1024: 5, 1500: 3, 2000: 48, 2048: 12, 3000: 4, 4096: 7, 5000: 5}
LENGTHS |= {8000: 4, 10000: 4, 16384: 3}
BATCH_SIZE = 96
# Share of the records, candidate types and settings. None is the paper's protocol.
SOURCES = (
    (46, WIDE_JAMMERS, {"n_jammers": (1, 3), "jnr_db": (-3, 45), "spread_db": 10}),
    (16, WIDE_JAMMERS, {"n_jammers": (1, 3), "spread_db": 25}),
    (14, JAMMERS, {"n_jammers": (1, 2), "jnr_db": (-3, 50), "spread_db": 24}),
    (7, JAMMERS, {"n_jammers": (2, 4), "jnr_db": (-3, 40), "spread_db": 12}),
    (12, JAMMERS, {"n_jammers": 0}),
    (5, None, {"jnr_db": (0, 25), "power_ratio_db": (-8, 8)}),
)
# A simulated batch is used a second time, mirrored in frequency, this many steps later.
REUSE_GAP = 100


def simulate(n_records, n_samples, rng):
    shares = np.array([source[0] for source in SOURCES])
    counts = rng.multinomial(n_records, shares / shares.sum())
    records, labels = [], []
    for count, (_, jammers, settings) in zip(counts.tolist(), SOURCES, strict=True):
        if count and jammers:
            S, Y = make_wide_jamming_scenarios(count, jammers=jammers, **settings, random_state=rng)
            simulator = skjam.WideJammingSimulator(jammers, n_samples=n_samples)
        elif count:
            S, Y = make_jamming_scenarios(count, **settings, random_state=rng)
            simulator = skjam.JammingSimulator(n_samples=n_samples)
        else:
            continue
        records.append(simulator.transform(S[:count]))
        labels.append(np.pad(Y[:count], ((0, 0), (0, len(WIDE_JAMMERS) - Y.shape[1]))))
    X, Y = np.vstack(records), np.vstack(labels)
    # Padding and dropouts leave stretches of zeros, beside which noise is still only noise.
    for row in np.flatnonzero(~Y.any(axis=1) & (rng.random(len(Y)) < 0.06)):
        start, stop = np.sort(rng.integers(-n_samples, 2 * n_samples, 2)).clip(0)
        X[row, start:stop] = 0
    return Records(X).unit_power(), Y


class Batches(torch.utils.data.IterableDataset):
    def __init__(self, steps, n_steps, seed):
        self.steps, self.n_steps, self.seed = steps, n_steps, seed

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
        rng = np.random.default_rng([self.seed, step])
        shares = np.array(list(LENGTHS.values()))
        n_samples = int(rng.choice(list(LENGTHS), p=shares / shares.sum()))
        # The other lengths join once the stored statistics, which they rely on, have settled.
        n_samples = n_samples if step > 0.15 * self.n_steps else 2000
        return simulate(min(BATCH_SIZE, BATCH_SIZE * 2048 // n_samples), n_samples, rng)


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


def train(n_steps, seed, checkpoint):
    rng = np.random.default_rng(seed)
    networks = torch.nn.ModuleDict(
        {
            design: SurveyNetwork(rng, design=design, n_outputs=len(WIDE_JAMMERS))
            for design in ("quick", "thorough")
        }
    )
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
        Batches(steps, n_steps, seed), batch_size=None, num_workers=1, prefetch_factor=8
    )
    for step, (views, n_samples, Y) in zip(tqdm(steps, mininterval=5), loader, strict=True):
        networks.zero_grad()
        for network in networks.values():
            # Statistics come from one length, or a batch's own would hide how lengths differ.
            network.learn_statistics(n_samples in (2000, 2048) and step < 0.9 * n_steps)
            scores = network.head(network.embed_views(views, n_samples))
            loss = torch.nn.functional.binary_cross_entropy_with_logits(scores, Y, reduction="sum")
            (loss / BATCH_SIZE).backward()
        torch.nn.utils.clip_grad_norm_(networks.parameters(), 5)
        for optimizer, rate in rates.items():
            share = min(1, (step + 1) / 50, (1 - step / n_steps) / 0.8)
            optimizer.param_groups[0]["lr"] = rate * share
            optimizer.step()
        if (step + 1) % 1000 == 0:
            states = [part.state_dict() for part in parts]
            torch.save([*states, (n_steps, seed), step + 1], checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
    return {name: value.numpy() for name, value in networks.state_dict().items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("build/weights.npz"))
    parser.add_argument("--steps", type=int, default=13500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true", help="two steps, to check that it runs")
    args = parser.parse_args()
    torch.set_num_threads(1)
    args.output.parent.mkdir(parents=True, exist_ok=True)
    checkpoint = args.output.with_suffix(".checkpoint")
    weights = train(2 if args.quick else args.steps, args.seed, checkpoint)
    np.savez_compressed(args.output, label_names=WIDE_JAMMERS, **weights)
    checkpoint.unlink(missing_ok=True)
    print(f"Wrote {args.output}. To ship it, copy it to skjam/pretrained/weights.npz.")
