"""The registry of blocks."""

from collections.abc import Iterable

from wasserlearn.embedding.blocks.abundances import AbundanceBlock
from wasserlearn.embedding.blocks.base import Block
from wasserlearn.embedding.blocks.point_types import TypeMarkerBlock, TypeShareBlock
from wasserlearn.embedding.blocks.quantiles import QuantileBlock
from wasserlearn.embedding.blocks.rigid import RigidBlock
from wasserlearn.embedding.blocks.subtrees import SubtreeBlock
from wasserlearn.embedding.blocks.surface import SurfaceBlock
from wasserlearn.embedding.blocks.tissue import AutocorrelationBlock, ColocalizationBlock
from wasserlearn.embedding.blocks.transport import IntrinsicBlock, TransportBlock

#: Every block by its name, in the order of the output columns. The names are stored in models.
BLOCKS: dict[str, type[Block]] = {
    "transport": TransportBlock,
    "surface": SurfaceBlock,
    "rigid": RigidBlock,
    "intrinsic": IntrinsicBlock,
    "subtrees": SubtreeBlock,
    "quantiles": QuantileBlock,
    "abundances": AbundanceBlock,
    "type_shares": TypeShareBlock,
    "type_markers": TypeMarkerBlock,
    "colocalization": ColocalizationBlock,
    "autocorrelation": AutocorrelationBlock,
}


def find_block(block_class: type[Block], names: Iterable[str]) -> str | None:
    """Return the one of `names` that is registered with exactly `block_class`, or None."""
    return next((name for name in names if BLOCKS[name] is block_class), None)
