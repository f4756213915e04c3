"""Compiles a training step of 32 scanned layers for 64 MiB, and prints XLA's own figures."""

from typing import Any

import jax
import jax.numpy as jnp

import snugfit.jax


def loss(weights: Any, batch: Any) -> Any:
    def layer(x: Any, pair: Any) -> Any:
        return x + jax.nn.gelu(x @ pair[0]) @ pair[1], None

    return jnp.mean(jax.lax.scan(layer, batch, weights)[0] ** 2)


def step(weights: Any, batch: Any) -> Any:
    return jax.tree.map(lambda w, g: w - 0.01 * g, weights, jax.grad(loss)(weights, batch))


def mib_of(jitted: Any) -> float:
    weights = jnp.zeros((32, 64, 256)), jnp.zeros((32, 256, 64))
    sizes = jitted.lower(weights, jnp.ones((1024, 64))).compile().memory_analysis()
    total = sizes.argument_size_in_bytes + sizes.temp_size_in_bytes + sizes.output_size_in_bytes
    return float(total - sizes.alias_size_in_bytes) / 2**20


print(f"jax.jit  {mib_of(jax.jit(step, donate_argnums=0)):.1f} MiB")
print(f"Snugfit  {mib_of(snugfit.jax.jit(step, capacity='64MiB', donate_argnums=0)):.1f} MiB")
