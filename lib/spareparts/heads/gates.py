"""Gates: a factor ξ on each head's context vector, just before the output projection.

Masking sets ξ = 0. The projection's bias stays, and the other heads are not rescaled.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial

from torch import Tensor, nn

from spareparts.heads.interface import Attention, Model
from spareparts.heads.inventory import locate
from spareparts.heads.names import Head, Site

Edit = Callable[[Tensor], Tensor]
"""From one attention's context vectors (tokens, heads, head_dim) to those to use instead."""


@contextmanager
def intercepted(model: Model, edits: Mapping[Site, Edit]) -> Iterator[None]:
    """Pass the context vectors of some attentions through functions, within a `with` block."""
    attentions = model.attentions()
    with ExitStack() as hooks:
        for site, edit in edits.items():
            attention = attentions[site]
            hook = partial(_apply, edit, attention.head_dim)
            hooks.enter_context(attention.out_proj.register_forward_pre_hook(hook))
        yield


@contextmanager
def masked(model: Model, heads: Iterable[Head]) -> Iterator[None]:
    """Silence some heads within a `with` block. The model is restored whatever happens."""
    attentions, found = model.attentions(), locate(model, heads)
    edits = {site: partial(_silence, attentions[site], numbers) for site, numbers in found.items()}
    with intercepted(model, edits):
        yield


def _apply(edit: Edit, head_dim: int, _: nn.Module, inputs: tuple[Tensor]) -> Tensor:
    (context,) = inputs
    by_head = context.flatten(0, -2).unflatten(1, (context.shape[-1] // head_dim, head_dim))
    return edit(by_head).reshape(context.shape)


def _silence(attention: Attention, numbers: Collection[int], context: Tensor) -> Tensor:
    return context * context.new_tensor([n not in numbers for n in attention.heads])[:, None]
