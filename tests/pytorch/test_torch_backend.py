"""Real training steps stay within their capacity, and give eager's gradients."""

import copy
import gc
import re
import runpy
import weakref
from pathlib import Path

import pytest

import snugfit

torch = pytest.importorskip("torch", reason="run scripts/test --executorch")

from torch import nn  # noqa: E402
from torch.nn import functional  # noqa: E402
from torch.utils.checkpoint import checkpoint  # noqa: E402

import snugfit.torch  # noqa: E402

WIDTH = 64


@pytest.fixture(autouse=True)
def fresh(tmp_path, monkeypatch):
    monkeypatch.setenv("SNUGFIT_CACHE", str(tmp_path / "cache"))
    torch.set_num_threads(1)
    torch.compiler.reset()
    torch.manual_seed(0)


class Block(nn.Module):
    def __init__(self, dropout=0.1, breaks=False):
        super().__init__()
        self.norm, self.breaks = nn.LayerNorm(WIDTH), breaks
        self.mix = nn.Linear(WIDTH, 3 * WIDTH)
        wide = [nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Dropout(dropout)]
        self.mlp = nn.Sequential(*wide, nn.Linear(4 * WIDTH, WIDTH))

    def forward(self, x):
        parts = self.mix(self.norm(x)).chunk(3, -1)
        q, k, v = (part.unflatten(-1, (2, -1)).transpose(1, 2) for part in parts)
        x = x + functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
        if self.breaks:
            torch._dynamo.graph_break()
        return x + self.mlp(x)


class Transformer(nn.Module):
    def __init__(self, layers=3, **block):
        super().__init__()
        self.embed, self.checkpoints = nn.Embedding(50, WIDTH), False
        self.blocks = nn.ModuleList(Block(**block) for _ in range(layers))

    def forward(self, tokens):
        x = self.embed(tokens)
        for block in self.blocks:
            x = checkpoint(block, x, use_reentrant=False) if self.checkpoints else block(x)
        logits = x @ self.embed.weight.T
        return functional.cross_entropy(logits.flatten(0, 1), tokens.flatten())


class Convolutions(nn.Module):
    def __init__(self):
        super().__init__()
        layers = (
            (nn.Conv2d(n, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(True)) for n in [3, *[8] * 5]
        )
        self.body = nn.Sequential(*(part for layer in layers for part in layer), nn.MaxPool2d(2))

    def forward(self, x):
        return self.body(x).square().mean()


def tokens(length=96):
    return torch.randint(50, (8, length))


def peak_of(action):
    """By another profiler than the backend's own, which it must not disturb."""
    with torch.autograd.profiler.profile(profile_memory=True, use_kineto=True) as profile:
        action()
    events = [event for event in profile.kineto_results.events() if event.name() == "[memory]"]
    live = peak = 0
    for event in sorted(events, key=lambda event: event.start_ns()):
        live += event.nbytes()
        peak = max(peak, live)
    return peak


def train(model, run, batches):
    """The peak of each step, and all that the steps leave behind."""
    peaks, results = [], []
    for seed, batch in enumerate(batches):
        model.zero_grad()
        torch.manual_seed(seed)
        peaks.append(peak_of(lambda batch=batch: run(batch).backward()))
        results += [p.grad.clone() for p in model.parameters()] + [torch.rand(2)]
    return peaks, [*results, *model.buffers()]


def compare(
    model, batches, share, *, wrap=lambda run: run, tolerance=1e-5, dynamic=None, **options
):
    twin = copy.deepcopy(model)
    plain, expected = train(model, wrap(model), batches)
    capacity = int(max(plain) * share)
    backend = snugfit.torch.backend(capacity, effort=3, **options)
    peaks, got = train(twin, wrap(torch.compile(twin, backend=backend, dynamic=dynamic)), batches)
    assert max(peaks) <= capacity
    for ours, theirs in zip(got, expected, strict=True):
        assert (ours - theirs).abs().max() <= tolerance * (theirs.abs().max() + 1e-2)
    assert backend.explain().rerun_count
    return backend, peaks


def test_dropout_runs_again_with_the_same_numbers():
    backend, peaks = compare(Transformer(), [tokens()] * 2, 0.3)
    schedule = backend._runner.latest.schedule
    types = [schedule.step.ops[op].get("type", "") for op in schedule.runs]
    assert types.count("aten.native_dropout.default") > 3
    assert peaks[1] >= 0.97 * backend.explain().peak


def test_running_statistics_change_once_and_workspace_counts():
    compare(Convolutions(), [torch.randn(8, 3, 32, 32) for _ in range(2)], 0.6)


def test_it_needs_less_work_than_checkpointing_in_its_bytes():
    model, batch = Transformer(layers=5), tokens()
    model.checkpoints = True
    capacity = train(model, model, [batch])[0][0]
    model.checkpoints = False
    backend = snugfit.torch.backend(capacity, effort=3)
    assert train(model, torch.compile(model, backend=backend), [batch])[0][0] <= capacity
    assert backend.explain().added_flops < 0.2  # Checkpointing runs the forward twice: a third.


def test_autocast():
    def mixed(run):
        return torch.autocast("cpu", torch.bfloat16)(lambda batch: run(batch))

    compare(Transformer(layers=2), [tokens()] * 2, 0.6, wrap=mixed, tolerance=0.05)


def test_graphs_between_breaks_share_the_capacity_from_the_first_step():
    backend, _ = compare(Transformer(layers=4, breaks=True), [tokens()] * 3, 0.5)
    assert re.search(r"has \d+ graphs", backend.explain().summary)


def test_dynamic_shapes_are_planned_once_at_their_bound():
    def marked(run):
        def call(batch):
            torch._dynamo.mark_dynamic(batch, 1, min=2, max=96)
            return run(batch)

        return call

    batches = [tokens(40), tokens(96), tokens(17)]
    backend, _ = compare(Transformer(layers=2), batches, 0.55, wrap=marked)
    assert len(backend._runner._plans) == 1


def test_shapes_with_no_bound_are_planned_again_when_they_grow():
    batches = [tokens(64), tokens(40), tokens(96)]
    backend, _ = compare(Transformer(layers=2), batches, 0.55, dynamic=True)
    assert len(backend._runner._plans) == 2


def test_inductor():
    compare(Transformer(layers=2), [tokens()] * 2, 0.55, kernels="inductor", tolerance=1e-3)


def test_without_a_capacity_nothing_runs_twice():
    model, backend = Transformer(layers=1), snugfit.torch.backend()
    plain = train(model, model, [tokens()])[0][0]
    assert train(model, torch.compile(model, backend=backend), [tokens()])[0][0] <= plain
    assert backend.explain().rerun_count == 0
    with torch.no_grad():
        batch = tokens()
        assert torch.allclose(torch.compile(model.eval(), backend=backend)(batch), model(batch))


def test_a_refusal_names_a_capacity_that_fits_and_the_modules_at_the_peak():
    model, batch = Transformer(layers=2), tokens()
    with pytest.raises(snugfit.NoFitError, match=r"blocks\.\d\.mlp") as refusal:
        torch.compile(model, backend=snugfit.torch.backend("100KB", effort=2))(batch)
    least = int(re.search(r"fits in ([\d,]+)", str(refusal.value))[1].replace(",", ""))
    run = torch.compile(model, backend=snugfit.torch.backend(least, effort=2))
    assert train(model, run, [batch])[0][0] <= least


def test_explain_gives_a_summary_a_curve_and_a_report_and_changes_nothing(tmp_path):
    model, batch = Convolutions(), torch.randn(8, 3, 32, 32)
    before, state = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    told = snugfit.torch.explain(
        model, batch, capacity="2.5MiB", effort=2, report=tmp_path / "a.html"
    )
    print(told)
    assert "which fits" in told.summary
    assert "body.1" in (tmp_path / "a.html").read_text()
    assert len(told.curve) > 2
    assert told.curve[0].added_time == 0
    assert [p.bytes for p in told.curve] == sorted({p.bytes for p in told.curve}, reverse=True)
    assert all(torch.equal(value, before[name]) for name, value in model.state_dict().items())
    assert torch.equal(state, torch.get_rng_state())


def test_a_plan_is_read_from_the_cache_unless_it_is_damaged(tmp_path, monkeypatch):
    def peak():
        torch.compiler.reset()
        backend = snugfit.torch.backend("2.5MiB", effort=2)
        torch.compile(model, backend=backend)(batch).backward()
        return backend.explain().peak

    model, batch, searches = Convolutions(), torch.randn(8, 3, 32, 32), []
    search = snugfit._cache.plan
    monkeypatch.setattr(
        snugfit._cache, "plan", lambda *a, **k: searches.append(1) or search(*a, **k)
    )
    first = peak()
    assert (peak(), len(searches)) == (first, 1)
    (file,) = (tmp_path / "cache").iterdir()
    file.write_text(file.read_text().replace('"op": 5,', '"op": 6,'))
    assert (peak(), len(searches)) == (first, 2)


@pytest.mark.parametrize("breaks", [False, True])
def test_each_update_follows_its_gradient(breaks):
    def steps(model, make_run):
        optimizer = torch.optim.AdamW(model.parameters(), lr=0.01)
        run = make_run(optimizer)

        def step():
            run(batch).backward()
            optimizer.step()
            optimizer.zero_grad()

        torch.manual_seed(1)
        return [peak_of(step) for _ in range(3)][-1]

    model, batch = Transformer(layers=6, breaks=breaks), torch.randint(50, (1, 8))
    twin, gradients = copy.deepcopy(model), 4 * sum(p.numel() for p in model.parameters())
    assert steps(model, lambda _: model) > gradients
    peak = steps(
        twin,
        lambda o: torch.compile(
            twin, backend=snugfit.torch.backend(gradients // 2, optimizer=o, effort=2)
        ),
    )
    assert peak <= gradients // 2
    for (name, ours), theirs in zip(twin.named_parameters(), model.parameters(), strict=True):
        # The keys' bias has no true gradient, and Adam magnifies the rounding that is left.
        assert "mix.bias" in name or torch.allclose(ours, theirs, atol=1e-4), name


def test_a_gradient_that_comes_after_the_update_is_refused():
    model = nn.Linear(4, 4)
    backend = snugfit.torch.backend(optimizer=torch.optim.SGD(model.parameters(), lr=0.1))
    loss = torch.compile(model, backend=backend)(torch.randn(2, 4)).sum() + model.bias.sum()
    with pytest.raises(snugfit.InputError, match="compile all of the loss"):
        loss.backward()


def small(x, weight):
    return functional.dropout(x @ weight, 0.5).tanh().exp()


def test_a_second_backward_and_a_changed_output_give_eagers_gradients():
    def gradient(run):
        torch.manual_seed(0)
        weight = torch.randn(4, 4, requires_grad=True)
        output = run(torch.randn(3, 4), weight)
        loss = output.sum()
        if run is not small:
            output.detach().zero_()
        loss.backward(retain_graph=True)
        loss.backward()
        return weight.grad

    assert torch.allclose(
        gradient(torch.compile(small, backend=snugfit.torch.backend())), gradient(small)
    )


def test_a_weight_that_changes_before_the_backward_is_refused():
    weight = torch.randn(4, 4, requires_grad=True)
    loss = torch.compile(small, backend=snugfit.torch.backend())(torch.randn(3, 4), weight).sum()
    with torch.no_grad():
        weight += 1
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_a_forward_with_no_backward_leaves_nothing_behind():
    backend = snugfit.torch.backend()
    output = torch.compile(small, backend=backend)(
        torch.randn(3, 4), torch.randn(4, 4, requires_grad=True)
    )
    call = weakref.ref(backend._runner.pending()[0])
    gc.disable()
    try:
        del output
        assert call() is None
    finally:
        gc.enable()


def test_the_backend_goes_by_name():
    """The installed package registers this very function, which test_pip.py checks."""
    if "snugfit" not in torch.compiler.list_backends():
        torch._dynamo.register_backend(snugfit.torch._backend.by_name, name="snugfit")
    run = torch.compile(Convolutions(), backend="snugfit", options={"capacity": 1000, "effort": 0})
    with pytest.raises(snugfit.NoFitError):
        run(torch.randn(2, 3, 8, 8))


def test_the_example_prints_what_the_manual_shows(tmp_path, monkeypatch, capsys):
    root = Path(__file__).resolve().parents[2]
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(root / "examples/torch_step.py"))
    shown = re.findall(
        r"^(?:PyTorch|Snugfit)  ([\d.]+) MiB", (root / "docs/pytorch.md").read_text(), re.M
    )
    printed = [float(number) for number in re.findall(r"[\d.]+", capsys.readouterr().out)]
    assert printed == pytest.approx([float(number) for number in shown], rel=0.1)
    assert printed[1] <= 40
    # The picture must not count a result in place beside its operand.
    live = re.search(r"at most ([\d,]+) live", Path("step.svg").read_text())[1]
    assert int(live.replace(",", "")) <= 40 << 20
