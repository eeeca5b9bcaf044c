import pytest
from support.archives import Workshop, sample_owners


@pytest.fixture
def shop(tmp_path):
    return Workshop(tmp_path)


@pytest.fixture
def sample(shop):
    """A small archive, image.tar in the test's directory."""
    return shop.pack(sample_owners())
