"""Snugfit against XLA itself, on programs that JAX compiles for the CPU."""

import gzip
import os
import re
from pathlib import Path

import jax
import jax.numpy as jnp
import pytest
from jax import lax

from command import fault, plan_of, snugfit, write

try:
    from jaxlib._hlo import hlo_module_from_text
except ImportError:  # The last jaxlib for Python 3.11 has it here.
    from jaxlib._jax import hlo_module_from_text

jax.config.update("jax_num_cpu_devices", 2)

ALIGNMENT = 64
MATRIX = jax.ShapeDtypeStruct((48, 48), jnp.float32)
INDICES = jax.ShapeDtypeStruct((20,), jnp.int32)


def scan(w, x, _):
    def loss(w):
        return lax.scan(lambda h, row: (jnp.tanh(w @ h + row), h), x[0], x)[1].sum()

    return jax.grad(loss)(w)


def swapping_loop(w, x, _):
    return lax.while_loop(lambda s: s[0].sum() < 9, lambda s: (s[1], s[0] @ s[1]), (w, x))


def rows_in_place(w, x, at):
    def step(i, w):
        w = w.at[at[i]].set(w[at[i]] * 2 + x[i])
        return w.at[i].set(w[i][::-1])

    return lax.fori_loop(0, 20, step, w)


def branches(w, x, at):
    y = lax.cond(at[0] > 0, lambda: w, lambda: w @ x)
    return lax.switch(at[1], [lambda y: y, lambda y: y.at[3].set(1), lambda y: y.T @ x], y) + y


def scatter(w, x, at):
    return w.at[at].add(x[:20]), jnp.tanh(x).at[at, at].max(w[0, :20])


def sort(w, x, _):
    return lax.sort((w @ x, x * 2), num_keys=1), lax.top_k(w, 3), jnp.cumsum(x, axis=0)


def checkpoint(w, x, _):
    layer = jax.checkpoint(lambda h, w: jnp.tanh(jnp.sin(h @ w) @ w))
    return w - jax.grad(lambda w: layer(layer(layer(x, w), w), w).sum())(w)


def library_calls(w, x, _):
    factor = jnp.linalg.cholesky(w @ w.T)
    return jax.scipy.linalg.solve_triangular(factor, x), jnp.fft.fft(x)


def collectives(w, x, _):
    def on_each_device(w, x):
        y = lax.all_gather(jnp.tanh(w), "d", tiled=True) @ lax.psum(x, "d").T
        return lax.ppermute(y, "d", [(0, 1), (1, 0)]), lax.all_to_all(x, "d", 1, 0, tiled=True)

    mesh, rows = jax.sharding.Mesh(jax.devices(), "d"), jax.sharding.PartitionSpec("d")
    return jax.shard_map(on_each_device, mesh=mesh, in_specs=rows, out_specs=rows)(w, x)


def narrow_types(w, x, at):
    noise = jax.random.normal(jax.random.key(at[0]), w.shape, jnp.bfloat16)
    return w + noise, x.astype(jnp.int4), x.astype(jnp.float8_e4m3fn), x > 0, x, x


PROGRAMS = [
    scan,
    swapping_loop,
    rows_in_place,
    branches,
    scatter,
    sort,
    checkpoint,
    library_calls,
    collectives,
    narrow_types,
]
CASES = {f.__name__ + "_donated" * len(d): (f, d) for f in PROGRAMS for d in [(), (0,)]}


class Dump:
    def __init__(self, folder, program, donated):
        lowered = jax.jit(program, donate_argnums=donated).lower(MATRIX, MATRIX, INDICES)
        lowered.compile({"xla_dump_to": str(folder)})
        (self.unoptimised,) = folder.glob("*before_optimizations.txt")
        (self.module,) = folder.glob("*after_optimizations.txt")
        (self.assignment,) = folder.glob("*buffer-assignment.txt")


@pytest.fixture(scope="module", params=CASES)
def dump(request, tmp_path_factory):
    return Dump(tmp_path_factory.mktemp("dump"), *CASES[request.param])


def printed_by_xla(path):
    return hlo_module_from_text(Path(path).read_text()).to_string()


def total(plan):
    return sum(memory["size"] for memory in plan["memories"])


def test_the_assignment_of_xla_passes(dump):
    assert "Tensors need" in snugfit("check", dump.module, dump.assignment).stdout


def test_a_wrong_size_fails(dump):
    text = dump.assignment.read_text().replace(f"(size={48 * 48 * 4},", "(size=9000,")
    assert "9000 bytes" in fault(dump.module, write("wrong.txt", text))


def test_a_heap_with_everything_at_its_start_fails(dump):
    text = dump.assignment.read_text()
    heaped = re.sub(r",offset=\d+", ",offset=0", text)
    if heaped == text:
        pytest.skip("XLA has everything at offset 0 already")
    assert re.search(r"'.+'", fault(dump.module, write("wrong.txt", heaped)))


def test_an_optimised_module_needs_no_copy_and_has_no_unknown_opcode(dump):
    summary = snugfit("plan", dump.module).stdout
    assert "Added" not in summary
    assert "Warning" not in summary


@pytest.mark.parametrize("options", [(), ("--keep-order",)])
def test_the_plan_is_no_larger_than_that_of_xla(dump, options):
    allocation = r"^allocation \d+: size (\d+),.*(?:maybe-live-out|preallocated-temp)"
    sizes = re.findall(allocation, dump.assignment.read_text(), re.MULTILINE)
    assert 0 < total(plan_of(dump.module, *options)) <= sum(int(n) + ALIGNMENT for n in sizes)


def test_the_unoptimised_module_plans(dump):
    outputs = ["-o", "plan.json", "-o", "out.hlo"]
    assert "Warning" not in snugfit("plan", dump.unoptimised, *outputs).stdout
    snugfit("check", dump.unoptimised, "plan.json")
    assert "is_scheduled=true" in printed_by_xla("out.hlo")


def test_xla_reads_the_new_schedule(dump):
    size = total(plan_of(dump.module, "-o", "out.hlo"))
    printed = printed_by_xla("out.hlo")
    assert "is_scheduled=true" in printed
    for source in ("out.hlo", write("printed.hlo", printed)):
        assert total(plan_of(source, "--keep-order")) == size


@pytest.mark.skipif("SNUGFIT_CORPUS" not in os.environ, reason="SNUGFIT_CORPUS is not set")
def test_the_assignments_of_the_corpus_pass():
    assignments = sorted(Path(os.environ["SNUGFIT_CORPUS"], "hlo").glob("*.assignment.txt.gz"))
    assert assignments
    for assignment in assignments:
        (source,) = assignment.parent.glob(assignment.name.split(".")[0] + ".hlo*")
        text = gzip.decompress(assignment.read_bytes())
        summary = snugfit("check", source, write("assignment.txt", text)).stdout
        assert "Added" not in summary
