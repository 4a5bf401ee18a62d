import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import skjam
from skjam.datasets import make_emitters, make_jamming

FACTORIES = [skjam.make_jamming_pipeline, skjam.make_emitter_pipeline]


@pytest.mark.parametrize("make", FACTORIES)
@pytest.mark.parametrize("method", ["default", "paper"])
def test_pipelines_are_unfitted_and_seeded_throughout(make, method):
    pipe = clone(make(method=method, random_state=7))
    assert {v for name, v in pipe.get_params().items() if name.endswith("random_state")} == {7}
    with pytest.raises(NotFittedError):
        pipe.predict(make_emitters(1)[0])


def test_paper_jamming_pipeline_is_the_papers_chain():
    (calibrator,) = skjam.make_jamming_pipeline(method="paper")
    assert isinstance(calibrator, skjam.ThresholdCalibrator)
    assert calibrator.estimator.get_params() == skjam.MLCRCVCNNClassifier().get_params()


def test_default_jamming_pipeline_learns_from_a_small_set():
    pipe = skjam.make_jamming_pipeline(random_state=0)
    pipe.set_params(spectrogramcnnclassifier__max_epochs=20).fit(*make_jamming(20, random_state=0))
    assert pipe.score(*make_jamming(10, random_state=1)) > 0.85


@pytest.mark.parametrize("make", FACTORIES)
def test_unknown_method(make):
    with pytest.raises(ValueError, match="method"):
        make(method="best")


def test_target_records_need_the_papers_method():
    with pytest.raises(ValueError, match="method='paper'"):
        skjam.make_emitter_pipeline(X_target=make_emitters(1)[0])


@pytest.mark.parametrize("make", FACTORIES)
@pytest.mark.parametrize("method", ["default", "paper"])
def test_a_receiver_adds_one_step_and_renames_none(make, method):
    pipe = clone(make(method, sample_rate=2e6, center_frequency=1e9))
    assert list(pipe.named_steps) == ["receiver", *make(method).named_steps]
    assert pipe[0].get_params() == {"sample_rate": 2e6, "center_frequency": 1e9}
