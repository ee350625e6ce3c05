"""Each compression method's settings. They say how to compress; a budget says how far.

They lie below both `groupreduce` and `records`, so that a spec can name a method.
"""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    ValidatorFunctionWrapHandler,
    model_validator,
)

from spareparts.errors import UserError

Same = TypeVar("Same", bound="Settings")
PackedBits = Annotated[int, Field(ge=2, le=8)]
Regulariser = Annotated[float, Field(ge=1e-12, le=1e12)]
Bits = Literal[2, 3, 4, 5, 6, 7, 8, 16, 32]
"""Up to 8, a level on a uniform grid. 16 and 32 are floats."""


class Settings(BaseModel):
    """An immutable, hashable description of a method."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def but(self: Same, **changes: object) -> Same:
        """A validated copy with some fields changed."""
        return type(self).model_validate({**dict(self), **changes})

    @model_validator(mode="wrap")
    @classmethod
    def _explain(cls, fields: object, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(fields)
        except ValidationError as error:
            fault = error.errors()[0]
            field = "".join(f"{part}=" for part in fault["loc"][:1])
            raise UserError(
                f"{cls.__name__} cannot take {field}{fault['input']!r}. {fault['msg']}."
            ) from error


class GroupReduce(Settings):
    """Block-wise weighted low rank. The defaults are the paper's method, without quantisation."""

    name: Literal["groupreduce"] = "groupreduce"
    weighted: bool = True
    """Whether a word's error counts in proportion to its frequency."""
    blocks: Annotated[int, Field(ge=1, le=4096)] = 5
    growth: Annotated[float, Field(ge=1)] = 1.0
    """Each block has this many times the words of the one before, which are more frequent."""
    ranks: Literal["equal", "frequency", "error"] = "frequency"
    """The same in every block, in proportion to mean frequency, or by error removed per byte."""
    refinements: NonNegativeInt = 5
    """The most passes in which words move to the blocks that fit them best."""
    reallocated: bool = True
    """Whether ranks are given out again after refinement, or are fixed and leave room for it."""
    bits: Literal[Bits, "chosen"] = 32
    """Of every factor; or chosen for each block, together with its rank."""
    whitened: bool = False
    """Whether error is measured on the layer's output, for a source that has a second moment."""
    factored: bool = True
    """Without factors every block is dense, and only its bits are chosen, from none upward."""
    compensated: bool = False
    """Whether each column is quantised so as to make up for the errors of those before it."""
    damping: Regulariser = 0.01
    """Added to the second moment's diagonal, as a share of that diagonal's mean."""
    smoothing: Regulariser = 1.0
    """Added to every count."""

    @model_validator(mode="after")
    def _bits_are_chosen_by_error(self) -> "GroupReduce":
        if self.bits == "chosen" and self.ranks != "error":
            raise UserError('bits="chosen" needs ranks="error", which chooses the two together.')
        if not self.factored and self.bits != "chosen":
            raise UserError('factored=False needs bits="chosen": nothing else meets a budget.')
        return self


class TransformCoding(Settings):
    """Quantise principal components, more finely for frequent words, and entropy-code them."""

    name: Literal["transform"] = "transform"
    blocks: Annotated[int, Field(ge=1, le=4096)] = 8
    """Each has its own mean and step. One block takes no account of frequency."""
    growth: Annotated[float, Field(ge=1)] = 2.0
    rotated: bool = True
    """Otherwise the matrix's own columns are coded, and there is no basis and no whitening."""
    whitened: bool = True
    restored: Annotated[float, Field(ge=0, le=1)] = 1.0
    """For a source that has a moment: from 0, for least squares, to 1, for rows not shrunk."""


class Svd(Settings):
    """The truncated singular value decomposition. The budget sets the rank."""

    name: Literal["svd"] = "svd"
    bits: Bits = 32


class Pruning(Settings):
    """Keep the entries of greatest magnitude. The budget sets how many."""

    name: Literal["pruning"] = "pruning"
    bits: Bits = 32


class Quantisation(Settings):
    """Quantise to a uniform grid: one for the matrix, or for each row, column or group."""

    name: Literal["quantisation"] = "quantisation"
    per: Literal["matrix", "row", "column", "group"] = "row"
    """A group is a slice of a row. The budget sets how many a row has."""
    bits: PackedBits | None = None
    """By default, the most that the budget allows."""
    clipped: bool = False
    """Whether a grid is narrowed to lessen the squared error, instead of spanning its values."""
    compensated: bool = False
    """GPTQ: whether later columns make up for earlier errors, for a source that has a moment."""


class ProductQuantisation(Settings):
    """Cut rows into slices, and replace each by its nearest centroid. The budget sets how many."""

    name: Literal["product"] = "product"
    bits: PackedBits = 8
    """A slice has 2^bits centroids."""
    iterations: PositiveInt = 10
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 1


class SparseCodes(Settings):
    """Keep frequent words' rows, and write each other row as a sum of a few of them.

    The budget sets how many rows are kept.
    """

    name: Literal["sparse"] = "sparse"
    terms: PositiveInt = 4
    atoms: PositiveInt = 2048
    """The sums draw on at most this many of the kept rows, the most frequent."""
    bits: Bits = 32
    """Of the kept rows."""


class Registered(Settings):
    """A function that was registered with `@compressor`."""

    name: Literal["registered"] = "registered"
    compressor: str
    whitened: bool = False
    """Whether it asks for the states' second moment."""


Method = Annotated[
    GroupReduce
    | TransformCoding
    | Svd
    | Pruning
    | Quantisation
    | ProductQuantisation
    | SparseCodes
    | Registered,
    Field(discriminator="name"),
]

EXTENDED = GroupReduce(
    blocks=8, growth=2.0, ranks="error", refinements=0, bits="chosen", whitened=True
)
"""GroupReduce with all four extensions."""


def is_whitened(method: Method) -> bool:
    """Whether a method needs the second moment of the softmax's states."""
    if isinstance(method, Quantisation):
        return method.compensated
    if isinstance(method, TransformCoding):
        return (method.whitened and method.rotated) or method.restored > 0
    return isinstance(method, GroupReduce | Registered) and method.whitened
