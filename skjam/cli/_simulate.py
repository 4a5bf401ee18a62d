"""``skjam simulate``."""

from argparse import Namespace

from skjam.cli._demonstration import make_demonstration
from skjam.cli._messages import printable
from skjam.cli._paths import check_outputs
from skjam.cli._tables import counted, quantity, receiver
from skjam.io import write_sigmf
from skjam.io._sigmf import DATA, META


def run(arguments: Namespace) -> int:
    path = arguments.output
    if path.is_dir() or path.suffix.lower() not in (META, DATA, ""):
        raise ValueError(
            f"simulate writes a SigMF pair, so {path} must be a name that ends in {META}."
        )
    check_outputs([path.with_suffix(META), path.with_suffix(DATA)], [], arguments.overwrite)
    recording = make_demonstration(arguments.rounds, arguments.jnr_db, arguments.seed)
    written = write_sigmf(path, recording, overwrite=arguments.overwrite)
    rate = recording.sample_rate or 1
    print(
        f"Wrote {printable(str(written))}: {quantity(len(recording) / rate, 's')} "
        f"{receiver(rate, recording.center_frequency)}, "
        f"{counted(len(recording.annotations), 'annotation')}"
    )
    return 0
