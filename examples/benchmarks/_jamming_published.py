"""The figures that the compound-jamming paper prints. Those that it only plots are left out."""

from _jamming_grid import BY_TYPES, Condition

# Table 3: a row for each JNR, holding two, three and four candidate types.
_TABLE_3 = {
    "ml-cr-cv-cnn": "1 1 0.95  1 1 0.97  1 1 0.98  1 1 0.98",
    "ml-cv-cnn": "1 1 0.917  1 1 0.957  1 1 0.963  1 1 0.97",
    "image-stand-in": "1 1 0.92  1 1 0.96  1 1 0.967  1 1 0.967",
    "1d-stand-in": "1 0.983 0.761  1 0.933 0.787  1 0.995 0.836  1 1 0.859",
}
EXACT_MATCH = {
    (model, condition): figure
    for model, figures in _TABLE_3.items()
    for condition, figure in zip(BY_TYPES, figures.split(), strict=True)
} | {
    ("ml-cr-cv-cnn", Condition(0)): "0.85",
    ("ml-cr-cv-cnn", Condition(power_ratio_db=15)): "about 0.88",
    # The text gives this as a lead of "52%", read here as points. So too for unseen combinations.
    ("image-stand-in", Condition(power_ratio_db=15)): "about 0.36",
}

UNSEEN_EXACT_MATCH = {
    ("ml-cr-cv-cnn", Condition(most_in_training=1)): "0.744",
    ("ml-cv-cnn", Condition(most_in_training=1)): "about 0.53",
    ("image-stand-in", Condition(most_in_training=1)): "about 0.47",
}

_TABLE_4 = {
    "ml-cr-cv-cnn": [(0.92, 1, 0.91, 1), (0.93, 1, 0.97, 1), (0.96, 1, 0.99, 1), (0.97, 1, 1, 1)],
    "ml-cv-cnn": [
        (0.873, 1, 0.893, 1),
        (0.93, 1, 0.953, 1),
        (0.943, 1, 0.973, 1),
        (0.96, 1, 0.997, 1),
    ],
    "image-stand-in": [
        (0.877, 1, 0.9137, 1),
        (0.9137, 1, 0.947, 0.997),
        (0.937, 1, 0.9837, 1),
        (0.96, 1, 0.997, 1),
    ],
}
LABEL_ACCURACY = {
    (model, Condition(jnr_db)): shares
    for model, rows in _TABLE_4.items()
    for jnr_db, shares in zip((0, 2.5, 5, 10), rows, strict=True)
}

# The Hamming loss is one minus the mean of the labels' accuracies.
HAMMING_LOSS = {cell: f"{1 - sum(shares) / 4:.4f}" for cell, shares in LABEL_ACCURACY.items()}
