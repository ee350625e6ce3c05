"""The rows of the ablation: each method differs from another by one ingredient."""

from spareparts.methods import EXTENDED, GroupReduce, Method, Svd, TransformCoding

UNEVEN = 0.65
"""The softmax's share of the budget."""
TO_THE_END = 1000
"""More passes than refinement makes before few words are left to move."""


def ladder(blocks: int) -> dict[str, Method]:
    """From SVD to the paper's method, one ingredient at a time."""
    unrefined = GroupReduce(blocks=blocks, refinements=0)
    return {
        "SVD": Svd(),
        "+ weighting": unrefined.but(blocks=1, ranks="equal"),
        "+ blocks": unrefined.but(ranks="equal"),
        "+ dynamic rank": unrefined,
        "+ refinement": GroupReduce(blocks=blocks),
    }


def variations(blocks: int) -> dict[str, Method]:
    """Other steps away from the ladder, ending at the extended method."""
    unrefined = GroupReduce(blocks=blocks, refinements=0)
    return {
        "refined to the end": unrefined.but(refinements=TO_THE_END),
        "blocks alone": unrefined.but(weighted=False, ranks="equal"),
        "dynamic rank, unweighted": unrefined.but(weighted=False),
        "unequal blocks": unrefined.but(blocks=EXTENDED.blocks, growth=EXTENDED.growth),
        "ranks by error": unrefined.but(ranks="error"),
        "both of these": EXTENDED.but(bits=32, whitened=False),
        "+ whitening": EXTENDED.but(bits=32),
        "+ chosen bits": EXTENDED,
    }


def towards_transform_coding() -> dict[str, tuple[Method, float | None]]:
    """From the extended method to transform coding, and then that without each of its parts.

    Each method comes with the softmax's share of the budget.
    """
    coding, compensated = TransformCoding(), EXTENDED.but(compensated=True)
    return {
        "extended": (EXTENDED, None),
        "+ uneven split": (EXTENDED, UNEVEN),
        "+ compensation": (compensated, UNEVEN),
        "the same, with no rank cut": (compensated.but(factored=False), UNEVEN),
        "transform coding": (coding, UNEVEN),
        "with an even split": (coding, None),
        "not restored": (coding.but(restored=0), UNEVEN),
        "not whitened": (coding.but(whitened=False), UNEVEN),
        "not rotated or whitened": (coding.but(rotated=False), UNEVEN),
        "blind to frequency": (coding.but(blocks=1), UNEVEN),
    }
