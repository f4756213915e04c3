"""Training steps of Flax networks with Adam, as XLA compiles them for the CPU: with plain jit,
in Snugfit's order, with a checkpoint round each block, and through Snugfit in those bytes.

Usage: python bench/jax_steps.py [NETWORK...]
"""

import sys
from collections.abc import Callable
from statistics import geometric_mean, median
from typing import Any

import jax
import numpy
import optax
from flax import linen

import snugfit.jax

LAYERS = 6


def attention(module: Any, x: Any) -> Any:
    x = x + linen.MultiHeadDotProductAttention(4)(linen.LayerNorm()(x))
    wide = linen.gelu(linen.Dense(4 * x.shape[-1])(linen.LayerNorm()(x)))
    return x + linen.Dense(x.shape[-1])(wide)


def residual(module: Any, x: Any) -> Any:
    y = x
    for _ in range(2):
        y = linen.Conv(x.shape[-1], (3, 3))(linen.silu(linen.GroupNorm(4)(y)))
    return x + y


def mixer(module: Any, x: Any) -> Any:
    for _ in range(2):
        wide = linen.gelu(linen.Dense(4 * x.shape[-1])(linen.LayerNorm()(x)))
        x = (x + linen.Dense(x.shape[-1])(wide)).swapaxes(1, 2)
    return x


def recurrent(module: Any, x: Any) -> Any:
    return linen.RNN(linen.GRUCell(x.shape[-1]))(x)


Block = Callable[[Any, Any], Any]
# A block, its input's shape, and whether the blocks are one scan.
NETWORKS: dict[str, tuple[Block, tuple[int, ...], bool]] = {
    "transformer": (attention, (8, 256, 128), False),
    "scanned_transformer": (attention, (8, 256, 128), True),
    "resnet": (residual, (16, 32, 32, 32), False),
    "mixer": (mixer, (32, 64, 128), False),
    "gru": (recurrent, (32, 128, 128), False),
}


def step_of(name: str, has_checkpoints: bool) -> tuple[Any, tuple[Any, ...]]:
    block, shape, is_scanned = NETWORKS[name]

    def turn(module: Any, x: Any, _: None) -> tuple[Any, None]:
        return block(module, x), None

    def forward(module: Any, x: Any) -> Any:
        layer = type("Layer", (linen.Module,), {"__call__": linen.compact(turn)})
        layer = linen.remat(layer) if has_checkpoints else layer
        if is_scanned:
            rules = {"variable_axes": {"params": 0}, "split_rngs": {"params": True}}
            return linen.scan(layer, length=LAYERS, **rules)(name="all")(x, None)[0]
        for at in range(LAYERS):
            x = layer(name=str(at))(x, None)[0]
        return x

    network = type("Network", (linen.Module,), {"__call__": linen.compact(forward)})()
    adam = optax.adam(1e-3)

    def step(weights: Any, state: Any, x: Any) -> tuple[Any, Any]:
        gradients = jax.grad(lambda weights: (network.apply(weights, x) ** 2).mean())(weights)
        updates, state = adam.update(gradients, state)
        return optax.apply_updates(weights, updates), state

    x = jax.random.normal(jax.random.key(1), shape)
    weights = jax.jit(network.init)(jax.random.key(0), x)
    return step, jax.device_get((weights, adam.init(weights), x))


def held(compiled: Any) -> int:
    memory = compiled.memory_analysis()
    made = memory.temp_size_in_bytes + memory.output_size_in_bytes - memory.alias_size_in_bytes
    return int(memory.argument_size_in_bytes + made)


def measure(name: str) -> float:
    """Prints a row, and returns what a new order alone leaves of the bytes."""
    step, arguments = step_of(name, False)

    def compiled(jit: Any, function: Any = step, **more: Any) -> Any:
        return jit(function, donate_argnums=(0, 1), **more).lower(*arguments).compile()

    plain, peer = compiled(jax.jit), compiled(jax.jit, step_of(name, True)[0])
    ways = [plain, compiled(snugfit.jax.jit), peer, compiled(snugfit.jax.jit, capacity=held(peer))]
    # Adam's first moments are the gradients, which its updates would blow up where they are tiny.
    for ours, theirs in zip(
        *(jax.tree.leaves(way(*arguments)[1]) for way in ways[::3]), strict=True
    ):
        numpy.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-5)
    added = [way.cost_analysis()["flops"] / plain.cost_analysis()["flops"] - 1 for way in ways]
    cells = [f"{held(way) / 2**20:.1f}" for way in ways]
    cells[2:] = [f"{cell}, {share:+.1%}" for cell, share in zip(cells[2:], added[2:], strict=True)]
    print(f"| {' | '.join([name, *cells])} |", flush=True)
    return held(ways[1]) / held(plain)


if __name__ == "__main__":
    print("| network | jit | new order | checkpoints | Snugfit |")
    print("| --- | ---: | ---: | ---: | ---: |")
    shares = [measure(name) for name in sys.argv[1:] or NETWORKS]
    print(f"A new order leaves {geometric_mean(shares):.1%} (median {median(shares):.1%}).")
