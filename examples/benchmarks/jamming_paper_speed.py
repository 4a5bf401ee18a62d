"""How fast are the paper's network, beside a plain PyTorch version, and the simulator?"""

import argparse
import resource
import timeit
from time import perf_counter

import numpy as np
import torch
from _plain_network import PlainNetwork
from skorch.callbacks import Callback

from skjam import MLCRCVCNNClassifier
from skjam.datasets import make_jamming

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--channels", type=int, nargs=4, default=[32, 64, 128, 256])
parser.add_argument("--n-per-combination", type=int, default=140, help="140 is 2,100 records")
parser.add_argument("--quick", action="store_true", help="a tiny run, to check the script")
args = parser.parse_args()
channels, n = ([2, 2, 2, 2], 2) if args.quick else (args.channels, args.n_per_combination)


def least_seconds(job, repeat):
    return min(timeit.repeat(job, repeat=repeat, number=1))


def simulate():
    return make_jamming(n, n_clean=0, echo_snr_db=None, random_state=0)


class EpochClock(Callback):
    def on_epoch_begin(self, net, **_):
        self.start = perf_counter()

    def on_epoch_end(self, net, **_):
        self.seconds = perf_counter() - self.start


X, Y = simulate()
print(f"Simulator: {len(X) / least_seconds(simulate, 5):,.0f} records a second")

clock = EpochClock()
model = MLCRCVCNNClassifier(max_epochs=2, pretrain_epochs=1, channels=channels, callbacks=[clock])
model.fit(X, Y)
peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
print(f"Peak memory of the process after fitting {len(X):,} records: {peak_gb:.2f} GB\n")

plain = PlainNetwork(channels)
optimizer = torch.optim.Adagrad([p for p in plain.parameters() if p.requires_grad], lr=0.01)
records = torch.from_numpy(X / np.sqrt(np.mean(np.abs(X) ** 2, axis=1, keepdims=True)))
targets = torch.from_numpy(Y).float()


def plain_epoch(n_records=None):
    for rows in torch.randperm(len(X))[:n_records].split(32):
        optimizer.zero_grad()
        scores = plain.train()(records[rows])
        torch.nn.functional.binary_cross_entropy_with_logits(scores, targets[rows]).backward()
        optimizer.step()


@torch.inference_mode()
def plain_predict(n_records):
    return torch.cat([plain.eval()(batch).sigmoid() for batch in records[:n_records].split(32)])


plain_epoch(64)  # Like ours, it is timed after a warm-up.
times = {f"epoch of {len(X):,} records": (clock.seconds, least_seconds(plain_epoch, 1))}
for count, repeat in ((1, 20), (min(640, len(X)), 2)):
    times[f"predicting {count}"] = (
        least_seconds(lambda count=count: model.predict_proba(X[:count]), repeat),
        least_seconds(lambda count=count: plain_predict(count), repeat),
    )
print("| job | skjam | plain PyTorch | times faster |\n|---|---|---|---|")
for job, (ours, theirs) in times.items():
    print(f"| {job} | {ours:.3g} s | {theirs:.3g} s | {theirs / ours:.1f} |")
