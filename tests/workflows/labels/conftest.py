from tests.training.conftest import _ingested, labelled, lake, simulated  # noqa: F401, since they are fixtures
