"""What the printer and the backends of XLA do, in modules and assignments written by hand."""

from pathlib import Path

import pytest

from command import fault, refusal, snugfit, write
from test_hlo import ARRAY, DONATED, PAIR, SUM, Planned, module

FOR_GPU = ', frontend_attributes={fingerprint_before_lhs="0"}'
LOOP = """body {
  s = ((V, V), V) parameter(0)
  n = V add(%s#0#1, V %s#1)
  inner = (V, V) tuple(n, %s#0#0)
  ROOT out = ((V, V), V) tuple(inner, %s#1)
}
condition { s = ((V, V), V) parameter(0) go = pred[] custom-call(%s#1) }
"""


def assignment(*allocations):
    """Each is a list of (name, size), all at its start."""
    lines = ["BufferAssignment:"]
    for number, values in enumerate(allocations):
        lines.append(f"allocation {number}: size {max(s for _, s in values)}, maybe-live-out:")
        lines += [f" value: <0 {name} @0> (size={size},offset=0): f32[]" for name, size in values]
    return write("assignment.txt", "\n".join(lines) + "\n")


def test_an_element_may_be_written_as_an_operand():
    entry = """p = V parameter(0) a = V negate(p) b = V abs(p) c = V tanh(p)
        w = ((V, V), V) while(tuple(tuple(a, b), c)), condition=condition, body=body
        r = V add(%w#0#0, %w#1)"""

    short = Planned(module(entry, LOOP))
    snugfit("plan", "m.hlo", "-o", "out.hlo")
    assert short.place("a") == short.place("w{0,0}")
    assert short.place("c") not in (short.place("a"), short.place("b"))
    assert Planned("out.hlo", "--keep-order").size == short.size


def test_a_control_edge_may_name_an_element_that_is_not_printed():
    entry = f"p = {PAIR} parameter(0) a = V iota(), control-predecessors={{%gone, p}} "
    snugfit("plan", module(entry + "b = V add(a, %p#0)"))
    for rest in ("b = V negate(a)", "gone = V add(a, %p#0)"):
        assert "'gone' is undefined" in refusal("plan", module(entry + rest))


def test_a_tuple_s_table_may_be_padded_as_on_a_tpu():
    source = module(f"p = V parameter(0) a = V negate(p) b = V abs(p) t = {PAIR} tuple(a, b)")
    arrays = [("a", ARRAY)], [("b", ARRAY)]
    snugfit("check", source, assignment(*arrays, [("t{}", 32)]))
    assert "24 bytes here" in fault(source, assignment(*arrays, [("t{}", 24)]))
    assert "'a'" in fault(source, assignment([("a", ARRAY), ("t{}", 32)], arrays[1]))


def fusion(kind, shape, body):
    return f"{shape} fusion(a), kind={kind}, calls={{ x = V parameter(0) {body} }}"


REDUCED = "m = f32[] reduce(x, f32[] constant(0)), dimensions={0}, to_apply=sum"


@pytest.mark.parametrize(
    ("user", "on_cpu", "on_gpu"),
    [
        (fusion("kCustom", "V", "y = V tanh(x)"), True, True),
        (fusion("kLoop", "s32[256]", "y = s32[256] convert(x)"), False, True),
        (fusion("kLoop", "f32[16,16]", "y = f32[16,16] tanh(f32[16,16] bitcast(x))"), False, True),
        (fusion("kInput", "(V, f32[])", f"y = V tanh(x) {REDUCED} t = tuple(y, m)"), False, True),
        ("V all-reduce(a), to_apply=sum", False, True),
        (fusion("kLoop", "V", "y = V reverse(x), dimensions={0}"), False, False),
        (fusion("kLoop", "V", f"{REDUCED} y = V add(x, V broadcast(m))"), False, False),
        (fusion("kLoop", "f16[256]", "y = f16[256] convert(x)"), False, False),
    ],
)
def test_what_a_backend_lets_an_output_reuse(user, on_cpu, on_gpu):
    size = ARRAY // 2 if user.startswith("f16") else ARRAY
    allocations = [[("a", ARRAY), ("r", size)]]
    if user.startswith("("):
        allocations = [[("a", ARRAY), ("r{0}", size)], [("r{1}", 4)], [("r{}", 16)]]
    for header, is_allowed in (("", on_cpu), (FOR_GPU, on_gpu)):
        source = module(f"p = V parameter(0) a = V negate(p) r = {user}", SUM, header)
        if is_allowed:
            snugfit("check", source, assignment(*allocations))
        else:
            assert "'a'" in fault(source, assignment(*allocations))


def test_the_result_of_an_asynchronous_start_has_the_name_of_what_it_wraps():
    source = module(
        """p = V parameter(0) a = V negate(p)
        s = ((V), V) async-start(a), calls={ x = V parameter(0) wrapped = V reverse(x) }
        d = V async-done(s)"""
    )
    tables = [("s{}", 16)], [("s{0}", 8)]
    snugfit("check", source, assignment([("a", ARRAY)], [("wrapped", ARRAY)], *tables))
    assert "'a'" in fault(source, assignment([("a", ARRAY), ("wrapped", ARRAY)], *tables))


def test_a_fusion_with_one_output_is_in_place_through_other_layouts():
    body = "x = M{0,1} parameter(0) c = M{1,0} copy(x) y = M{1,0} tanh(c) z = M{0,1} copy(y)"
    entry = "p = M parameter(0) a = M{0,1} copy(p) "
    entry += f"r = M{{0,1}} fusion(a), kind=kLoop, calls={{ {body} }}"
    source = module(entry.replace("M", "f32[16,16]"))
    snugfit("check", source, assignment([("a", ARRAY), ("r", ARRAY)]))


@pytest.mark.parametrize(
    "then", ["", "u = f32[4] parameter(2) s = V dynamic-update-slice(r, u, i)"]
)
def test_branches_write_on_a_donated_parameter_that_they_have_read(then):
    branch = "{ x = V parameter(0) y = V reverse(x) z = V reverse(y) }"
    entry = "p = V parameter(0) i = s32[] parameter(1) r = V conditional(i, p, p), "
    entry += f"branch_computations={{{branch}, {branch}}} {then}"
    planned = Planned(module(entry, header=DONATED))
    assert planned.place("r") == planned.place("p")
    assert (planned.size, planned.copies) == (ARRAY, 0)


def test_a_copy_lies_on_its_operand_only_where_it_must():
    entry = "p = V parameter(0) a = V copy(p)"
    planned = Planned(module(entry, header=DONATED))
    assert (planned.size, planned.copies) == (0, 0)
    turned = "p = f32[16,16]{0,1} parameter(0) a = f32[16,16]{1,0} copy(p)"
    assert Planned(module(turned, header=DONATED)).size == ARRAY


SWAP = """body { s = (V, V, V) parameter(0) t = tuple(%s#1, %s#0, %s#0) }
condition { s = (V, V, V) parameter(0) go = pred[] custom-call(%s#2) }
loop { s = (V, V, V) parameter(0) w = (V, V, V) while(s), condition=condition, body=body }
"""


@pytest.mark.parametrize(("state", "copies"), [("a, a, a", False), ("a, b, a", True)])
def test_a_loop_that_swaps_equal_values_needs_no_copy(state, copies):
    entry = "p = V parameter(0) a = V negate(p) b = V abs(p) "
    entry += f"c = (V, V, V) call(tuple({state})), to_apply=loop r = V add(%c#1, %c#2)"
    assert bool(Planned(module(entry, SWAP)).copies) == copies


def test_a_callee_may_update_a_value_that_it_gets_twice():
    callee = """f { x = V parameter(0) y = V parameter(1) i = s32[] parameter(2)
        u = f32[4] slice(y), slice={[0:4]} z = V dynamic-update-slice(x, u, i) }"""
    entry = (
        "p = V parameter(0) i = s32[] parameter(1) a = V negate(p) r = V call(a, a, i), to_apply=f"
    )
    planned = Planned(module(entry, callee))
    assert planned.copies == 0
    assert planned.birth("u") < planned.birth("z")


def test_work_can_stay_inside_a_transfer():
    module = write(
        "m.hlo",
        """HloModule m, is_scheduled=true
ENTRY main {
  p = f32[256] parameter(0)
  start = (f32[256], f32[256], u32[]) copy-start(p)
  wide = f32[256,8] broadcast(p), dimensions={0}
  part = f32[1,8] slice(wide), slice={[0:1], [0:8]}
  done = f32[256] copy-done(start)
  ROOT both = (f32[256], f32[1,8]) tuple(done, part)
}""",
    )

    def is_hidden(*options):
        snugfit("plan", module, "-o", "out.hlo", *options)
        text = Path("out.hlo").read_text()
        return (
            text.index("start =")
            < text.index("wide =")
            < text.index("part =")
            < text.index("done =")
        )

    assert is_hidden("--keep-transfers")
    assert not is_hidden()
    assert "estimated" in snugfit("plan", module).stdout
