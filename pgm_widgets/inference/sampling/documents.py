"""Documents drawn from a topic model."""

from typing import TYPE_CHECKING

import numpy as np

from pgm_widgets.core.memory import check_memory
from pgm_widgets.models.topics import TopicModel

if TYPE_CHECKING:
    import pandas as pd


def sample_documents(model: TopicModel, n: int, length: int, seed: int | None) -> "pd.DataFrame":
    """The word counts of `n` documents with `length` words each."""
    import pandas as pd

    topics, rng = model.topics, np.random.default_rng(seed)
    check_memory(f"A frame of {n:,} documents", 8 * n * len(model.words))
    counts = np.empty((n, len(model.words)), np.int64)
    for row in counts:
        mixture = rng.dirichlet(np.full(model.topic_count, model.alpha))
        row[:] = rng.multinomial(length, mixture @ topics)
    return pd.DataFrame(counts, columns=list(model.words), copy=False)
