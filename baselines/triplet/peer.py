"""dm-clrs's Triplet-GMPNN, with the defaults of its command."""

from typing import Any

import clrs

PROCESSOR = clrs.get_processor_factory("triplet_gmpnn", use_ln=True, nb_triplet_fts=8)


def model(spec: Any, feedback: Any, width: int = 128) -> Any:
    """An untrained model."""
    made = clrs.models.BaselineModel(
        spec,
        feedback,
        PROCESSOR,
        hidden_dim=width,
        encode_hints=True,
        encoder_init="xavier_on_scalars",
        learning_rate=1e-3,
        grad_clip_max_norm=1.0,
    )
    made.init(feedback.features, 0)
    return made
