"""XLA really runs each step within its capacity, with plain jit's results."""

import gc
import os
import re
import runpy
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

if not os.environ.get("SNUGFIT_JAX"):
    pytest.skip("run scripts/test --jax", allow_module_level=True)

import jax
import jax.numpy as jnp
import numpy as np

import snugfit.jax

jax.config.update("jax_num_cpu_devices", 8)
WIDTH = 32
TABLE = np.linspace(0.5, 1.5, 4 * WIDTH, dtype="f")  # Text leaves out so large a constant.


def block(x, weights, key):
    wide = jax.nn.gelu(x @ weights["up"] * TABLE) * jax.random.bernoulli(key, 0.9, (4 * WIDTH,))
    return x + jnp.tanh(wide @ weights["down"])


def unrolled(x, layers, keys):
    for at, key in enumerate(keys):
        x = block(x, jax.tree.map(lambda stack, at=at: stack[at], layers), key)
    return x


@jax.jit
def scanned(x, layers, keys):
    def turn(x, given):
        x = block(x, *given)
        return x, x.mean()

    x, means = jax.lax.scan(turn, x, (layers, keys))
    return x * means.sum()


def step_of(network):
    def step(weights, tokens, rate=0.1):
        def loss(weights):
            keys = jax.random.split(jax.random.key(0), 6)
            return jnp.square(network(weights["table"][tokens], weights["layers"], keys)).mean()

        value, gradients = jax.value_and_grad(loss)(weights)
        return jax.tree.map(lambda w, g: w - rate * g, weights, gradients), value

    return step


def in_parts(step):
    """A loop over two halves of the batch, round the network's own."""

    def steps(weights, tokens):
        return jax.lax.scan(step, weights, tokens.reshape(2, -1))

    return steps


def repeated(step):
    def steps(weights, tokens):
        def turn(state):
            return state[0] + 1, step(state[1], tokens)[0]

        turns, weights = jax.lax.while_loop(lambda s: s[0] < 2 + tokens[0] % 2, turn, (0, weights))
        return weights, turns

    return steps


def arguments(rows=512):
    chance = np.random.default_rng(0)
    shapes = {"up": (6, WIDTH, 4 * WIDTH), "down": (6, 4 * WIDTH, WIDTH)}
    layers = {name: chance.normal(0, 0.1, shape).astype("f") for name, shape in shapes.items()}
    table = chance.normal(size=(16, WIDTH)).astype("f")
    return {"table": table, "layers": layers}, chance.integers(0, 16, rows, dtype="i")


def held(compiled):
    memory = compiled.memory_analysis()
    made = memory.temp_size_in_bytes + memory.output_size_in_bytes - memory.alias_size_in_bytes
    return memory.argument_size_in_bytes + made


def assert_alike(ours, theirs):
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-5), ours, theirs)


def fit(step, share, **options):
    plain = jax.jit(step, donate_argnums=0).lower(*arguments()).compile()
    capacity = int(share * held(plain))
    ours = snugfit.jax.jit(step, capacity, effort=2, donate_argnums=0, **options)
    compiled = ours.lower(*arguments()).compile()
    assert held(compiled) <= capacity
    assert compiled.memory_analysis().alias_size_in_bytes > 0
    expected = plain(*arguments())
    assert_alike(compiled(*arguments()), expected)
    assert_alike(ours(ours(*arguments())[0], arguments()[1]), plain(expected[0], arguments()[1]))
    return compiled


def test_operators_run_again():
    assert ".rerun" in fit(step_of(unrolled), 0.45).as_text()


def test_a_scan_keeps_fewer_residuals_as_the_capacity_falls():
    flops = [fit(step_of(scanned), share).cost_analysis()["flops"] for share in (0.6, 0.25)]
    assert flops[0] < flops[1]


def test_operators_run_again_inside_a_loop():
    text = fit(in_parts(step_of(unrolled)), 0.55).as_text()
    assert ".rerun" in text[: text.index("ENTRY")]


@pytest.mark.parametrize("outer", [in_parts, repeated])
def test_a_scan_inside_a_loop_keeps_fewer_residuals(outer):
    fit(outer(step_of(scanned)), 0.35)


def test_a_mesh_reaches_into_a_while_loop():
    fit(repeated(step_of(scanned)), 0.15, mesh=jax.make_mesh((8,), ("a",)))


def test_the_commands_partition_specs_compile(tmp_path):
    step = step_of(unrolled)
    plain = jax.jit(step).lower(*arguments()).compile()
    module = plain.as_text().encode()
    snugfit.shard(module, devices=(2, 2, 2), capacity=held(plain) // 4, effort=1).save(
        tmp_path / "specs.py"
    )
    specs = runpy.run_path(tmp_path / "specs.py")
    mesh = jax.sharding.Mesh(np.reshape(jax.devices(), [*specs["MESH"].values()]), [*specs["MESH"]])

    def shardings(like, name):
        each = (jax.sharding.NamedSharding(mesh, spec) for spec in specs[name])
        return jax.tree.unflatten(jax.tree.structure(like), each)

    expected = plain(*arguments())
    ours = jax.jit(
        step,
        in_shardings=shardings(arguments(), "ARGUMENTS"),
        out_shardings=shardings(expected, "RESULTS"),
    )
    assert_alike(ours(*arguments()), expected)
    assert held(ours.lower(*arguments()).compile()) < held(plain)


def test_the_summary_has_the_figure_of_a_dump(tmp_path):
    lowered = jax.jit(step_of(unrolled)).lower(*arguments())
    memory = lowered.compile({"xla_dump_to": str(tmp_path)}).memory_analysis()
    summary = snugfit.plan(next(tmp_path.glob("*after_optimizations.txt"))).summary
    figure = int(re.search(r"XLA +([\d,]+) +by the", summary)[1].replace(",", ""))
    assert 0 <= figure - memory.temp_size_in_bytes - memory.output_size_in_bytes < 1024


@pytest.mark.parametrize(
    ("network", "shape"), [(unrolled, (8,)), (scanned, (2, 4)), (scanned, (2, 2, 2))]
)
def test_a_mesh(network, shape):
    mesh = jax.make_mesh(shape, tuple("abc"[: len(shape)]))
    compiled = fit(step_of(network), 0.15, mesh=mesh)
    given, returned = compiled.input_shardings[0][0], compiled.output_shardings[0]
    assert not all(s.is_fully_replicated for s in jax.tree.leaves(compiled.input_shardings))
    assert jax.tree.leaves(given) == jax.tree.leaves(returned)


def test_without_a_capacity_it_adds_no_work_and_no_bytes():
    step = step_of(unrolled)
    plain, ours = (jit(step).lower(*arguments()).compile() for jit in (jax.jit, snugfit.jax.jit))
    assert held(ours) <= held(plain)
    assert ours.cost_analysis()["flops"] == plain.cost_analysis()["flops"]
    assert held(jax.jit(step_of(unrolled)).lower(*arguments()).compile()) == held(plain)


def test_a_refusal_gives_the_least_that_was_reached():
    with pytest.raises(snugfit.NoFitError) as refusal:
        snugfit.jax.jit(step_of(scanned), "100KB", effort=1)(*arguments())
    least = int(re.search(r"compiled takes ([\d,]+)", str(refusal.value))[1].replace(",", ""))
    assert held(snugfit.jax.jit(step_of(scanned), least).lower(*arguments()).compile()) <= least


def test_static_arguments_keywords_shapes_and_tracers_are_as_for_jit():
    def power(x, n, *, by):
        traces.append(n)
        return (x**n * by).sum()

    traces, ours = [], snugfit.jax.jit(power, static_argnames="n")
    x = jnp.arange(3.0)
    assert [ours(x, 2, by=1), ours(x, 3, by=2), ours(x[:2], 2, by=1)] == [5, 18, 1]
    count = len(traces)
    assert ours(x + 1, 2, by=3) == 42
    assert len(traces) == count
    assert jax.grad(lambda x: ours(x, 2, by=1))(x).tolist() == [0, 2, 4]


@pytest.fixture
def compiled_names():
    def note(event, seconds, fun_name=""):
        if "backend_compile" in event:
            names.append(fun_name)

    names = []
    jax.monitoring.register_event_duration_secs_listener(note)
    yield names
    jax.monitoring.unregister_event_duration_listener(note)


def test_it_plans_once_for_each_type_sharding_and_static_argument(compiled_names):
    def scaled(x, n):
        return x * n

    def plans(*args):
        compiled_names.clear()
        assert_alike(ours(*args), scaled(*args))
        return sum("scaled_snugfit" in name for name in compiled_names)

    ours = snugfit.jax.jit(scaled, static_argnums=1)
    x, mesh = jnp.ones(8), jax.sharding.Mesh(jax.devices(), "a")
    split, whole = (jax.device_put(x, jax.NamedSharding(mesh, jax.P(a))) for a in ("a", None))
    arrays = [x, x[:4], x.astype("i"), 1.0, np.float32(1), split, whole]
    calls = [(x, 3), *((array, 2) for array in arrays)]
    assert [plans(*call) for call in calls] == [1] * len(calls)
    assert [plans(*call) for call in calls] == [0] * len(calls)


def test_a_call_with_a_mesh_runs_the_program_that_was_measured(compiled_names):
    def product(w, x, rate):
        return w @ x * rate

    ours = snugfit.jax.jit(product, mesh=jax.make_mesh((8,), ("a",)), effort=0)
    x = np.eye(64, dtype="f")
    ours.lower(x, x, 2.0).compile()
    compiled_names.clear()
    assert_alike(ours(ours(x, x, 2.0), jax.device_put(x, jax.devices()[1]), 2.0), 4 * x)
    assert not [name for name in compiled_names if "product" in name]


def test_lowering_heeds_the_sharding_of_an_abstract_argument():
    ours, mesh = snugfit.jax.jit(jnp.negative), jax.sharding.Mesh(jax.devices(), "a")
    for spec in (jax.P("a"), jax.P()):
        x = jax.ShapeDtypeStruct((8,), "f", sharding=jax.NamedSharding(mesh, spec))
        assert ours.lower(x).compile().input_shardings[0][0].spec == spec


def test_threads_and_the_compilation_cache_keep_capacities_apart(tmp_path):
    def bytes_in(capacity):
        return held(
            snugfit.jax.jit(step_of(unrolled), capacity, effort=1).lower(*arguments()).compile()
        )

    plain = held(jax.jit(step_of(unrolled)).lower(*arguments()).compile())
    capacities = [plain * 6 // 10, plain * 4 // 10]
    jax.config.update("jax_compilation_cache_dir", str(tmp_path))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    try:
        with ThreadPoolExecutor(2) as pool:
            first = list(pool.map(bytes_in, capacities))
        stored = sorted(tmp_path.glob("*-cache"))
        assert first[1] <= capacities[1] < first[0] <= capacities[0]
        assert list(map(bytes_in, capacities)) == first
        assert stored
        assert sorted(tmp_path.glob("*-cache")) == stored
    finally:
        jax.config.update("jax_compilation_cache_dir", None)


def test_the_first_arguments_are_not_kept():
    step, (weights, tokens) = step_of(scanned), jax.device_put(arguments())
    ours = snugfit.jax.jit(step, held(jax.jit(step).lower(*arguments()).compile()) // 2, effort=1)
    ours(weights, tokens)
    table = weakref.ref(weights["table"])
    del weights
    gc.collect()
    assert table() is None


def test_the_example_prints_what_the_manual_shows(capsys):
    root = Path(__file__).resolve().parents[2]
    runpy.run_path(str(root / "examples/jax_step.py"))
    shown = re.findall(
        r"^(?:jax.jit|Snugfit)  ([\d.]+) MiB", (root / "docs/jax.md").read_text(), re.M
    )
    printed = [float(number) for number in re.findall(r"\d[\d.]+", capsys.readouterr().out)]
    assert printed == pytest.approx([float(number) for number in shown], rel=0.25)
    assert printed[1] <= 64
