"""Forms of a few operations that compile to faster loops. Part of the cache's key."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch._inductor.inductor_prims
from torch import Tensor

# Up to this many numbers, a matrix stays in the CPU's nearest caches, and a call to the BLAS
# library costs more than its arithmetic.
SMALL_MATRIX = 2**13
SUMS_AT_ONCE = 8  # running sums that fit in registers, and keep the multipliers busy
SHORT_SUM = 1024
VECTOR_WIDTH = 16  # a loop with a remainder runs several times slower

# Eigen's minimax approximation of tanh: x·P(x²)/Q(x²), highest power first.
_TANH_LIMIT = 8.01773357
_TANH_P = (1.394553628e-8, 2.102733560e-5, 3.520756727e-3, 1.340216100e-1, 1.0)
_TANH_Q = (8.015776984e-7, 3.326951409e-4, 2.597254514e-2, 4.673548340e-1, 1.0)


def rational_tanh(x: Tensor) -> Tensor:
    """Within 1e-6 of tanh in float32, and several times faster once compiled."""
    x = x.clamp(-_TANH_LIMIT, _TANH_LIMIT)
    return x * _polynomial(_TANH_P, x * x) / _polynomial(_TANH_Q, x * x)


def _polynomial(coefficients: tuple[float, ...], x: Tensor) -> Tensor:
    total = coefficients[0] * x + coefficients[1]
    for coefficient in coefficients[2:]:
        total = total * x + coefficient
    return total


def product(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right`. A small one becomes plain sums, which compile with their neighbours."""
    if not _is_small(left, right):
        return torch.mm(left, right)
    (rows, inner), columns = left.shape, right.shape[1]
    is_vectorised = not (rows % VECTOR_WIDTH and columns % VECTOR_WIDTH)
    if not is_vectorised or (rows < SUMS_AT_ONCE and right.T.is_contiguous()):
        # Dot products: for a few rows, they cost less than turning `right` round.
        return _stored((_stored(left).unsqueeze(1) * right.T).sum(2).contiguous())
    if columns % VECTOR_WIDTH:  # the loops vectorise along the columns
        return product(right.T, left.T).T.contiguous()
    left, right = _stored(left), _stored(right.contiguous())
    if inner < 8:  # such sums get no loop
        return (left.unsqueeze(2) * right).sum(1)
    return _in_blocks(left, right.chunk(1 if columns % (2 * VECTOR_WIDTH) else 2, 1))


def _in_blocks(left: Tensor, halves: Sequence[Tensor]) -> Tensor:
    """The compiler joins the blocks' loops, so that each number loaded serves several sums."""
    rows, height = len(left), min(len(left), SUMS_AT_ONCE // len(halves))
    if rest := rows % height:
        return torch.cat([_in_blocks(part, halves) for part in left.split([rows - rest, rest])])
    # Neighbouring rows, whose blocks lie end to end in the result and so need no copy.
    strips = left.unflatten(0, (-1, height)).unbind(1)
    blocks = [(strip.unsqueeze(2) * half).sum(1) for strip in strips for half in halves]
    return torch.cat(blocks, 1).view(rows, -1)


def affine(bias: Tensor, left: Tensor, right: Tensor, **factors: Any) -> Tensor:
    if factors or not _is_small(left, right):
        return torch.addmm(bias, left, right, **factors)
    return product(left, right) + bias


def total(x: Tensor, **options: Any) -> Tensor:
    """`x.sum()`, in pieces. On one long sum, the compiler spends most of its time on accuracy."""
    whole = x.numel() - x.numel() % SHORT_SUM
    if options or x.numel() <= 4 * SHORT_SUM:
        return x.sum(**options)
    x = x.flatten()
    pieces = x[:whole].view(-1, SUMS_AT_ONCE, SHORT_SUM // SUMS_AT_ONCE).unbind(1)
    return _stored(sum(pieces[1:], pieces[0]).sum(1)).sum() + x[whole:].sum()


def converted(x: Tensor, **options: Any) -> Tensor:
    if x.dtype != torch.uint8 or options.get("dtype") != torch.float32 or x.numel() <= SMALL_MATRIX:
        return torch.ops.aten._to_copy.default(x, **options)
    floats = torch.empty_like(x, dtype=torch.float32)
    torch.ops.rlx.copy(floats, x)
    return floats


def _is_small(left: Tensor, right: Tensor) -> bool:
    sizes = left.numel(), right.numel(), len(left) * right.shape[1]
    # A step of a recurrent layer has few rows, and its gradient a short sum.
    is_thin = min(left.shape) < SUMS_AT_ONCE and (right.T.is_contiguous() or len(right) < 8)
    limit = SMALL_MATRIX * (4 if is_thin else 1)
    return left.dtype == torch.float32 and 0 < min(sizes) <= max(sizes) <= limit


def _stored(x: Tensor) -> Tensor:
    """Makes the compiler work `x` out once, and not again in each loop that reads it."""
    return torch.ops.prims.inductor_force_stride_order(x, torch.empty_like(x).stride())


FASTER_FORMS: dict[Any, Callable[..., Tensor]] = {
    torch.ops.aten.mm.default: product,
    torch.ops.aten.addmm.default: affine,
    torch.ops.aten._to_copy.default: converted,
    torch.ops.aten.sum.default: total,
    torch.ops.aten.tanh.default: lambda x: _stored(rational_tanh(x)),
    torch.ops.aten.tanh_backward.default: lambda gradient, y: _stored(gradient * (1 - y * y)),
}
