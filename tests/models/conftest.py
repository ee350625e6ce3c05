import pytest
import torch

from spareparts.data.corpus import open_corpus
from spareparts.models.folder import open_translator
from spareparts.models.shape import Shape, Side
from spareparts.models.transformer import Transformer


@pytest.fixture
def translator(trained):
    return open_translator(trained.folder, device="cpu")


@pytest.fixture
def toy_lines():
    return [source for source, _ in open_corpus("toy").pairs("test")][:60]


@pytest.fixture
def untrained():
    """Makes a seeded model in which no bias or norm is at its neutral starting value."""

    def make(pre_norm=True, tied="all", vocabulary=30, **fields):
        torch.manual_seed(0)
        side = Side(vocabulary=vocabulary, layers=3, feed_forward=24, heads=4, pre_norm=pre_norm)
        model = Transformer(Shape(width=16, encoder=side, decoder=side, tied=tied, **fields))
        with torch.no_grad():
            for parameter in model.parameters():
                parameter += 0.1 * torch.randn_like(parameter)
        return model.eval()

    return make
