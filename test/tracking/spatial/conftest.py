import pytest

from movdet_ros import Pipeline


@pytest.fixture(scope="session")
def shared_pipeline():
    return Pipeline()


@pytest.fixture
def pipeline(shared_pipeline):
    shared_pipeline.reset()
    return shared_pipeline
