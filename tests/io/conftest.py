import pytest

from kxray.io.formats.delimited import BlockSizes
from kxray.io.samples import ReservoirLimits


@pytest.fixture
def streaming(monkeypatch):
    """Lowers the size limits, so that a few thousand rows are read as a large file is."""
    limits = ReservoirLimits(whole_table_cells=100, min_sample_rows=100)
    blocks = BlockSizes(characters=8_000, min_rows=0)
    monkeypatch.setattr("kxray.io.samples.RESERVOIR_LIMITS", limits)
    monkeypatch.setattr("kxray.io.formats.reader.BATCH_CELLS", 1_500)
    monkeypatch.setattr("kxray.io.formats.delimited.BLOCK_SIZES", blocks)
    monkeypatch.setattr("kxray.io.formats.delimited.SMALL_BYTES", 0)
