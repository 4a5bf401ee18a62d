"""Simulate, fit and score the two default recognisers."""

import skjam
from skjam.datasets import make_emitters, make_jamming
from skjam.metrics import label_accuracy
from skjam.simulation import JAMMERS

print("Which kinds of jamming are present? (JNR 0 to 20 dB, with echoes and clean records)")
X, Y = make_jamming(100, jnr_db=(0, 20), random_state=0)
X_test, Y_test = make_jamming(50, jnr_db=(0, 20), random_state=1)
jamming = skjam.make_jamming_pipeline(random_state=0)
jamming.set_params(spectrogramcnnclassifier__verbose=1).fit(X, Y)
for name, accuracy in zip(JAMMERS, label_accuracy(Y_test, jamming.predict(X_test)), strict=True):
    print(f"  {name:<20}{accuracy:.3f}")
print(f"  {'all four right':<20}{jamming.score(X_test, Y_test):.3f}")

print("Which of six emitters sent the pulse? (trained at 30 dB)")
emitters = skjam.make_emitter_pipeline(random_state=0)
emitters.fit(*make_emitters(200, snr_db=30, random_state=0))
for snr_db in (10, -5, -10):
    accuracy = emitters.score(*make_emitters(200, snr_db=snr_db, random_state=1))
    print(f"  {f'SNR {snr_db} dB':<20}{accuracy:.3f}")
