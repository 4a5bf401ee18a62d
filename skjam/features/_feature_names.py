"""The check of input names that every ``get_feature_names_out`` must make."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin


def input_feature_names(
    transformer: BaseEstimator, input_features: ArrayLike | None
) -> NDArray[np.object_]:
    """Return the names of a fitted transformer's inputs, refusing ones that disagree with fit."""
    # This mixin is scikit-learn's only public route to its own check and messages.
    return OneToOneFeatureMixin.get_feature_names_out(transformer, input_features)
