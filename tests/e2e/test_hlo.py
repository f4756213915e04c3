"""XLA HLO text: sizes, syntax, aliasing, options and refusals, on small modules."""

import random
import re

import pytest

from command import (
    BAD_INPUT,
    DONE,
    ROOT,
    arena_of,
    attempt,
    by_name,
    plan_of,
    read_json,
    refusal,
    row,
    snugfit,
    write,
)
from damage import MUTATIONS, NUMBERS, damaged_syntax

EXAMPLE = ROOT / "examples" / "step.hlo"
ARRAY = 1024  # The bytes of f32[256], which the modules below write as V.
PAIR = "(V, V)"
SUM = "sum { a = f32[] parameter(0) b = f32[] parameter(1) c = f32[] add(a, b) }\n"
IN_LIBRARY = (
    'V fusion(a), kind=kCustom, backend_config={"fusion_config":{"kind":"__LIBRARY_fusion"}}, '
    "calls={ x = V parameter(0) y = V tanh(x) }"
)
START = "p = V parameter(0)\ni = s32[] parameter(1)\nu = f32[4] parameter(2)\na = V negate(p)\n"


def module(entry, before="", header=""):
    text = f"HloModule m{header}\n{before}\nENTRY main {{\n{entry}\n}}\n"
    return write("m.hlo", re.sub(r"\bV\b", "f32[256]", text))


class Planned:
    def __init__(self, source, *options):
        printed = snugfit("plan", source, "-o", "plan.json", *options).stdout
        self.summary = " ".join(printed.split())
        self.plan = read_json("plan.json")
        self.buffers = by_name(self.plan)
        self.size = arena_of(self.plan)
        added = re.search(r"Added (\d+) cop", self.summary)
        self.copies = int(added[1]) if added else 0
        snugfit("check", source, "plan.json", *options)

    def place(self, name):
        return self.buffers[name]["memory"], self.buffers[name]["offset"]

    def birth(self, name):
        return self.buffers[name]["lower"]


def graph_of(source, *options):
    snugfit("convert", source, "-o", "graph.json", *options)
    return read_json("graph.json")


@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ("f32[]", 4),
        ("f32[3,5]", 3 * 5 * 4),
        ("f32[3,5]{0,1}", 3 * 5 * 4),
        ("f32[0,5]", 0),
        ("pred[7]", 7),
        ("bf16[7]", 14),
        ("c128[3]", 48),
        ("f8e4m3fn[9]", 9),
        ("f8e4m3b11fnuz[9]", 9),
        ("f4e2m1fn[9]", 9),
        ("s4[9]", 9),
        ("s4[9]{0:E(4)}", 5),
        ("u2[9]{0:E(2)}", 3),
        ("pred[9]{0:E(1)}", 2),
        ("pred[9]{0:E(32)}", 36),
        ("f32[3,5]{1,0:T(8,128)}", 8 * 128 * 4),
        ("f32[130,5]{1,0:T(8,128)}", 136 * 128 * 4),
        ("f32[130,5]{0,1:T(8,128)}", 256 * 8 * 4),
        ("bf16[2,3,5]{2,1,0:T(8,128)(2,1)}", 2 * 8 * 128 * 2),
        ("f32[]{:T(256)}", 256 * 4),
        ("f32[5]{0:L(16)}", 16 * 4),
        ("f32[5]{0:S(0)}", 5 * 4),
        ("f32[5]{0:E(0)}", 5 * 4),
        ("f32[<=5]{0:M(1024)}", 1024 + 5 * 4),
        ("f32[5]{0:#(u32)*(u64)SC(0:2,3)M(8)}", 8 + 5 * 4),
        ("f32[<=10,3]", 10 * 3 * 4 + 2 * 4),
        ("token[]", 0),
        ("()", 0),
        ("(f32[3], (s8[5], token[]))", 2 * 8 + 3 * 4 + 2 * 8 + 5),
    ],
)
def test_sizes(shape, size):
    source = module(f'x = {shape} custom-call(), custom_call_target="make"')
    assert sum(tensor["bytes"] for tensor in graph_of(source)["tensors"]) == size
    assert Planned(source).size >= size


def test_other_memory_spaces_are_left_out_and_reported():
    planned = Planned(module(START + "b = V{0:S(1)} copy(a)\nc = V copy(b)"))
    assert "b" not in planned.buffers
    assert f"{ARRAY} bytes in all lie in other memory spaces" in planned.summary.replace(",", "")


SPELLINGS = {
    "one line": "HloModule m ENTRY e { p = V parameter(0) a = V negate(p) b = V reverse(a) }",
    "no header": "ENTRY e { p = V parameter(0) a = V negate(p) ROOT b = V reverse(a) }",
    "no entry": "HloModule m f { x = s8[] parameter(0) } e { a = V iota() b = V reverse(a) }",
    "entry first": "ENTRY e { a = V iota() b = V reverse(a) } f { a = s8[] parameter(0) }",
    "bare": "p = V parameter(0) a = V negate(p) b = V reverse(a)",
    "signature": """HloModule m, entry_computation_layout={(V{0})->V{0}}
        ENTRY %e.1 (p: V) -> V {
          %p = V{0} parameter(0), parameter_replication={false}
          %a-1.x = V{0} negate(V{0} %p)
          ROOT %b = V{0} reverse(V{0} %a-1.x), dimensions={0} }, execution_thread="main" """,
    "comments": "// {\nENTRY e { a = V /* } */ iota() // )\n b = V reverse(/*index=0*/a) } // end",
    "carriage returns": "HloModule m\r\nENTRY e {\r\n a = V iota()\r\n b = V reverse(a)\r\n}\r\n",
    "early root": "ENTRY e { a = V iota() ROOT b = V reverse(a) c = token[] after-all() }",
    "inferred shape": "ENTRY e { p = V parameter(0) a = negate(p) b = V reverse(a) }",
    "inline operand": "ENTRY e { b = V reverse(V negate(V parameter(0))), dimensions={0} }",
    "inline callee": "ENTRY e { a = V iota() b = V call(a), to_apply={ x = V parameter(0) "
    "y = V reverse(x) } }",
    "literals": "ENTRY e { k = V constant({...}) l = (f32[2], c64[]) constant(({-inf, 0}, (1, 2)))"
    " a = V negate(k) b = V reverse(a) }",
    "attributes": r"""ENTRY e { a = V iota(), sharding={devices=[1,8]<=[8] last_tile_dim_replicate},
        replica_groups=[2,4]<=[4,2]T(1,0), dim_labels=b01f_01io->b01f, padding=0_0x-1_2,
        window={size=3x3 pad=1_1x1_1}, backend_config={"a":["}", "\"{"]}, text="// ) \\"
        b = V reverse(a), frontend_attributes={x="1",y={"z":2}}, literal=s32[2]{0} {1, 2} }""",
    "scalar literals": """ENTRY e { k = f32[] custom-call(), literal=f32[]{:T(1)} -1e+10
        l = () custom-call(), literal=c64[] (1, nan(0x1)), custom_call_target="f"
        a = V custom-call(k, l), literal=pred[] true b = V reverse(a) }""",
    "text without quotes": r"""HloModule m, frontend_attributes={a={[0,1)}, b={http://x}}
        ENTRY e { a = V iota(), backend_config={ ( {"}\""} /* a//b }, sharding={ /* } */ manual}
        b = V reverse(a), frontend_attributes={x={ ] }, /* } */ y="{"} }""",
    "meshes": "ENTRY e { a = V iota(), replica_groups=mesh['x'=2,'y'=2], device_ids=(0,2,1,3) {'x'}"
    " b = V reverse(a) }",
    "keywords as prefixes": "ENTRY ENTRY.1 { ROOT.1 = V iota() f32.2 = V reverse(ROOT.1) }",
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_spellings_of_one_module(text):
    source = write("m.hlo", re.sub(r"\bV\b", "f32[256]", text))
    assert arena_of(plan_of(source, "-o", "out.hlo")) == 2 * ARRAY
    assert arena_of(plan_of("out.hlo", "--keep-order")) == 2 * ARRAY


def test_an_update_of_a_dead_value_is_in_place():
    planned = Planned(module(START + "b = V dynamic-update-slice(a, u, i)"), "--share=none")
    assert (planned.size, planned.copies) == (ARRAY, 0)


@pytest.mark.parametrize(
    "rest",
    [
        "b = V dynamic-update-slice(p, u, i)",
        "k = V constant({...})\nb = V dynamic-update-slice(k, u, i)",
        "b = V dynamic-update-slice(a, u, i)\nc = V add(a, b)",
        "v = f32[16,16] bitcast(a)\nb = V dynamic-update-slice(a, u, i)\nc = V custom-call(v, b)",
        f"b = V dynamic-update-slice(a, u, i)\nt = {PAIR} tuple(a, b)",
        f"t = {PAIR} tuple(a, a)",
        f"t = {PAIR} tuple(a, p)",
    ],
)
def test_a_copy_is_added_and_reported(rest):
    assert Planned(module(START + rest)).copies == 1


def test_readers_run_before_an_update():
    rest = "big = f32[999] custom-call(a)\nb = V dynamic-update-slice(a, u, i)\n"
    rest += "c = f32[999] custom-call(b)\nd = f32[] custom-call(c)\ne = f32[] custom-call(big, d)"
    planned = Planned(module(START + rest))
    assert planned.copies == 0
    assert planned.birth("big") < planned.birth("b")


def loop(result):
    state = f"s = {PAIR} parameter(0)\n"
    return module(
        START + f"b = V iota()\nt = {PAIR} tuple(a, b)\nw = {PAIR} while(t), condition=c, body=f",
        f"c {{ {state} go = pred[] constant(true) }}\n"
        f"f {{ {state} x = V get-tuple-element(s), index=0\ny = V get-tuple-element(s), index=1\n"
        f"r = {PAIR} tuple({result}) }}",
    )


@pytest.mark.parametrize(
    ("result", "needs_copies"),
    [
        ("x, y", False),
        ("negate(x), y", False),
        ("add(x, y), negate(y)", False),
        ("y, x", True),
        ("x, x", True),
        ("V reverse(x), y", True),
        ("negate(x), x", True),
    ],
)
def test_loop_state_stays_in_its_place(result, needs_copies):
    planned = Planned(loop(result))
    assert bool(planned.copies) == needs_copies
    assert planned.place("s{0}") == planned.place("a") != planned.place("b")


BRANCHES = "same { x = V parameter(0) }\nturn { y = V parameter(0) z = V reverse(y) }\n"


def test_a_branch_that_returns_a_live_operand_needs_a_copy():
    rest = "b = V conditional(i, a, a), branch_computations={same, turn}\nc = V add(a, b)"
    planned = Planned(module(START + rest, BRANCHES))
    assert planned.copies
    assert planned.place("a") != planned.place("b")


def test_a_call_that_returns_its_operand_is_free():
    planned = Planned(module(START + "b = V call(a), to_apply=same\nc = V add(a, b)", BRANCHES))
    assert (planned.size, planned.copies) == (ARRAY, 0)


@pytest.mark.parametrize(("last", "copies"), [("negate(b)", 0), ("add(a, b)", 1)])
def test_a_callee_updates_only_what_is_dead_in_its_caller(last, copies):
    callee = "f { " + START + "b = V dynamic-update-slice(p, u, i) }"
    rest = f"b = V call(a, i, u), to_apply=f\nc = V {last}"
    assert Planned(module(START + rest, callee)).copies == copies


SLICE = "s = f32[4] dynamic-slice(x, j), dynamic_slice_sizes={4}\n"
TURNED = "t = f32[2,2]{0,1} bitcast(s)\n"
THROUGH_BYTES = "V bitcast-convert(u8[256,4] bitcast-convert(x))"


@pytest.mark.parametrize(
    ("update", "in_place"),
    [
        ("n = f32[4] negate(v)", True),
        (SLICE + "n = f32[4] add(s, v)", True),
        (SLICE + "t = f32[2,2] bitcast(s)\nm = negate(t)\nn = f32[4] bitcast(m)", True),
        (SLICE + TURNED + "m = negate(t)\nn = f32[4] bitcast(m)", True),
        (SLICE + TURNED + "m = f32[2,2]{1,0} copy(t)\nn = f32[4] bitcast(m)", False),
        (SLICE + TURNED + "n = f32[4] reshape(t)", False),
        (SLICE + "n = f32[4] reverse(s), dimensions={0}", False),
        (SLICE + "m = negate(s)\nn = f32[4] reverse(m), dimensions={0}", False),
        ("n = f32[4] slice(x), slice={[1:5]}", False),
        ("k = negate(j)\nn = f32[4] dynamic-slice(x, k), dynamic_slice_sizes={4}", False),
        ("t = f32[16,16] bitcast(x)\nn = f32[4] custom-call(t)", False),
    ],
)
def test_a_fused_update_is_in_place_only_if_no_other_element_is_read(update, in_place):
    fused = "f { x = V parameter(0)\nj = s32[] parameter(1)\nv = f32[4] parameter(2)\n"
    fused += update + "\nr = V dynamic-update-slice(x, n, j) }"
    planned = Planned(module(START + "b = V fusion(a, i, u), kind=kLoop, calls=f", fused))
    assert (planned.place("a") == planned.place("b")) == in_place


@pytest.mark.parametrize(
    ("other", "in_place"),
    [
        ("y = V get-tuple-element(t), index=1\no = V reverse(y)", True),
        ("y = V get-tuple-element(t), index=0\no = V reverse(y)", False),
        ("o = V reverse(r)", False),
        (SLICE + "o = V pad(s, f32[] constant(0)), padding=0_252", False),
    ],
)
def test_a_fused_update_heeds_the_readers_of_another_output(other, in_place):
    fused = f"f {{ t = {PAIR} parameter(0)\nj = s32[] parameter(1)\nv = f32[4] parameter(2)\n"
    fused += "x = V get-tuple-element(t), index=0\nr = V dynamic-update-slice(x, v, j)\n"
    fused += f"{other}\nboth = {PAIR} tuple(r, o) }}"
    rest = f"c = V iota()\nt = {PAIR} tuple(a, c)\nb = {PAIR} fusion(t, i, u), kind=kLoop, calls=f"
    planned = Planned(module(START + rest, fused))
    assert (planned.place("a") == planned.place("b{0}")) == in_place


def test_a_fused_scatter_of_an_array_into_itself_is_not_in_place():
    fused = "f { x = V parameter(0)\nj = s32[256,1] iota()\nr = V scatter(x, j, x), to_apply=sum }"
    planned = Planned(module(START + "b = V fusion(a), kind=kInput, calls=f", SUM + fused))
    assert planned.place("a") != planned.place("b")


@pytest.mark.parametrize(
    ("user", "shares"),
    [
        ("V exponential(a)", True),
        ("V add(a, a)", True),
        ("V sort(a), dimensions={0}", True),
        ("V fusion(a), kind=kLoop, calls={ x = V parameter(0) y = V tanh(x) }", True),
        ("V fusion(a), kind=kCustom, calls={ x = V parameter(0) y = V tanh(x) }", True),
        ("V fusion(a), kind=kCustom, calls={ x = V parameter(0) y = V reverse(x) }", False),
        (IN_LIBRARY.replace("LIBRARY", "ynn"), True),
        (IN_LIBRARY.replace("LIBRARY", "onednn"), False),
        ("V fusion(a), kind=kLoop, calls={ x = V parameter(0) y = V reverse(x) }", False),
        ("V fusion(a), kind=kLoop, calls={ x = V parameter(0) y = V tanh(V copy(x)) }", True),
        (
            f"V fusion(a), kind=kLoop, calls={{ x = V parameter(0) y = {THROUGH_BYTES} }}",
            False,
        ),
        ("V atan(a)", True),
        ("V mulhi(a, a)", True),
        ("V copy(a)", False),
        ("s32[256] convert(a)", False),
        ('V custom-call(a), custom_call_target="f"', False),
    ],
)
def test_an_operand_is_reused_only_where_xla_allows(user, shares):
    source = module(f"{START}b = {user}")
    assert Planned(source).size == (1 if shares else 2) * ARRAY
    assert Planned(source, "--share=none").size == 2 * ARRAY


@pytest.mark.parametrize(("operand", "copies"), [("a", 0), ("p", 1)])
def test_declared_aliasing(operand, copies):
    rest = f'b = (s8[], V) custom-call(u, {operand}), custom_call_target="f", '
    planned = Planned(module(START + rest + "output_to_operand_aliasing={{1}: (1, {})}"))
    assert planned.copies == copies
    assert planned.place("b{1}") == planned.place("p.copy" if copies else "a")


DONATED = ", input_output_alias={ {}: (0, {}, may-alias) }"


def test_a_donated_parameter_holds_its_output():
    planned = Planned(module(START + "b = V dynamic-update-slice(a, u, i)", header=DONATED))
    assert planned.place("p") == planned.place("b")
    assert (planned.size, planned.copies) == (0, 0)


def test_an_output_that_cannot_overwrite_its_donor_is_copied_there():
    planned = Planned(module("p = V parameter(0)\nb = V reverse(p)", header=DONATED))
    assert planned.place("p") == planned.place("b.copy")
    assert (planned.size, planned.copies) == (ARRAY, 1)


@pytest.mark.parametrize(
    ("start", "done"),
    [
        ("(V, V, u32[]) copy-start(a)", "copy-done"),
        ("(V, V) all-gather-start(a)", "all-gather-done"),
        ("(V, V, u32[], u32[]) collective-permute-start(a)", "collective-permute-done"),
        ("((V), V, s32[]) async-start(a), calls=turn", "async-done"),
        ("((V), V, s32[]) reverse-start(a)", "reverse-done"),
    ],
)
def test_an_asynchronous_pair_holds_its_operand(start, done):
    rest = f"s = {start}\nbetween = V iota()\nd = V {done}(s)"
    planned = Planned(module(START + rest, BRANCHES), "--keep-order")
    assert planned.buffers["a"]["upper"] > planned.buffers["between"]["upper"]
    assert 3 * ARRAY <= planned.size < 4 * ARRAY


@pytest.mark.parametrize(
    ("start", "hides"),
    [
        ("async-start(a), calls=turn", False),
        ("async-start(a), calls={ x = V parameter(0) y = V call(x), to_apply=turn }", True),
        ("call-start(a), to_apply=turn", True),
        ("while-start(a), condition={ x = V parameter(0) y = pred[] iota() }, body=turn", True),
        ("conditional-start(i, a), branch_computations={turn}", True),
    ],
)
def test_buffers_inside_an_asynchronous_call_are_warned_of(start, hides):
    planned = Planned(module(START + f"s = ((V), V) {start}\nd = V async-done(s)", BRANCHES))
    assert ("inside asynchronous calls, such as s," in planned.summary) == hides


ALIASED = "output_to_operand_aliasing={{1}: (0, {})}"
PERMUTE = "collective-permute-start(p, a, i, i)"
UPDATING = "((V, f32[4], s32[]), V, s32[])"
UPDATE = """{ x = V parameter(0) y = f32[4] parameter(1) j = s32[] parameter(2)
    z = V dynamic-update-slice(x, y, j) }"""


@pytest.mark.parametrize(
    ("start", "done", "in_place"),
    [
        (f"((V), V, s32[]) async-start(a), calls=turn, {ALIASED}", "async-done", True),
        (f"((V, s32[]), V) custom-call-start(a, i), {ALIASED}", "custom-call-done", True),
        (f"(V, V, u32[], u32[]) {PERMUTE}, slice_sizes={{{{4}}}}", "collective-permute-done", True),
        (
            f"((V), V) custom-call-start(a), {ALIASED.replace('{1}', '{}')}",
            "custom-call-done",
            True,
        ),
        (f"{UPDATING} dynamic-update-slice-start(a, u, i)", "dynamic-update-slice-done", True),
        (f"{UPDATING} scatter-start(a, i, u)", "scatter-done", True),
        (f"{UPDATING} fusion-start(a, u, i), calls={UPDATE}", "fusion-done", True),
        (f"{UPDATING} async-start(a, u, i), calls={UPDATE}", "async-done", True),
        (f"((V), V) fusion-start(a), calls={UPDATE}", "fusion-done", False),
        ("((V), V) fusion-start(a), calls=turn", "fusion-done", False),
        ("V all-reduce-start(a)", "all-reduce-done", True),
        ('V all-reduce-start(a), backend_config={"backend":"NVSHMEM"}', "all-reduce-done", False),
        ('V all-reduce-start(a), backend_config={"backend":"nvshmem"}', "all-reduce-done", False),
    ],
)
def test_a_start_that_works_in_place_needs_no_copy(start, done, in_place):
    planned = Planned(module(START + f"s = {start}\nd = V {done}(s)", BRANCHES))
    assert planned.copies == 0
    assert planned.size // ARRAY == (1 if in_place else 2)


def test_the_aliasing_of_a_wrapped_instruction_counts_from_its_own_result():
    rest = f"s = ((V), {PAIR}) custom-call-start(a), {ALIASED}\nd = {PAIR} custom-call-done(s)"
    planned = Planned(module(START + rest))
    assert planned.place("s{1,1}") == planned.place("a")


def test_an_asynchronous_update_of_a_live_value_needs_a_copy():
    rest = f"s = {UPDATING} dynamic-update-slice-start(a, u, i)\n"
    rest += "d = V dynamic-update-slice-done(s)\nr = V add(a, d)"
    assert Planned(module(START + rest)).copies == 1


def test_a_start_that_is_not_in_place_holds_its_operand_though_its_shape_does_not():
    rest = 's = V all-reduce-start(a), backend_config={"backend":"NVSHMEM"}\n'
    rest += "between = V iota()\nd = V all-reduce-done(s)"
    assert Planned(module(START + rest), "--keep-order").size == 3 * ARRAY


def two_chains(first, second, before=""):
    """Is smallest if `second` runs before `first`."""
    rest = f"x = f32[999] {first}\ny = f32[999] {second}\n"
    rest += "z = f32[] custom-call(y)\nr = f32[] custom-call(x, z)"
    return Planned(module("p = f32[999] parameter(0)\n" + rest, SUM + before))


WRAPPED = "f { q = f32[999] parameter(0) r = f32[999] all-reduce(q), to_apply=sum }"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("all-reduce(p), to_apply=sum", "all-to-all(p)"),
        ("negate(p)", "tanh(p), control-predecessors={x}"),
        ("custom-call(p), custom_call_has_side_effect=true", "all-to-all(p)"),
        ("call(p), to_apply=f", "all-to-all(p)"),
        ("fusion(p), kind=kCustom, calls=f", "all-to-all(p)"),
        ("frobnicate(p)", "all-to-all(p)"),
    ],
)
def test_effects_and_control_edges_keep_their_order(first, second):
    free, bound = two_chains("negate(p)", "tanh(p)"), two_chains(first, second, WRAPPED)
    assert free.birth("y") < free.birth("x")
    assert bound.birth("x") < bound.birth("y")


def test_an_unknown_opcode_shares_nothing_and_is_named():
    planned = Planned(module(START + "b = V frobnicate(a)"))
    assert planned.size == 2 * ARRAY
    assert re.search("Warning: unknown opcodes.*frobnicate", planned.summary)


def test_one_computation_alone():
    source = module(START, BRANCHES)
    assert set(Planned(source, "--computation=turn").buffers) == {"y", "z"}
    assert "no computation 'lost'" in refusal("plan", source, "--computation=lost")


def test_only_chosen_buffers():
    source = module(START + "b = V reverse(a)\nc = V reverse(b)")
    planned = Planned(source, "--only=a,c")
    assert (set(planned.buffers), planned.size) == ({"a", "c"}, ARRAY)
    assert "'lost'" in refusal("plan", source, "--only=a,lost")


def test_constants_take_room_on_request_and_are_never_overwritten():
    source = module("k = V constant({...})\na = V negate(k)")
    assert Planned(source).size == ARRAY
    assert Planned(source, "--alloc-constants").size == 2 * ARRAY


def test_separate_outputs():
    source = module(START + f"b = V reverse(a)\nt = {PAIR} tuple(a, b)")
    planned = Planned(source, "--separate-outputs")
    assert len({planned.place(name)[0] for name in ("a", "b", "t{}")} - {"arena"}) == 3
    assert planned.size == 0


def test_the_size_without_fragmentation():
    source = module(
        START + "b = f32[512] concatenate(a, a), dimensions={0}\nc = f32[768] custom-call(b)"
    )
    printed = snugfit("plan", source, "--algorithm=no-fragmentation").stdout
    assert f" {(2 + 3) * ARRAY:,} bytes" in printed


def test_the_peak_names_source_lines():
    tables = """FileNames 1 "/home/me/net.py" FunctionNames 1 "f"
        FileLocations 1 {file_name_id=1 function_name_id=1 line=41 end_line=42 column=3}
        StackFrames 1 {file_location_id=1 parent_frame_id=1}"""
    entry = 'a = V iota(), metadata={op_name="x, y" stack_frame_id=1}\n'
    entry += 'b = V reverse(a), metadata={source_file="old.py" source_line=7}'
    summary = Planned(module(entry, tables)).summary
    assert "net.py:41 a" in summary
    assert "old.py:7 b" in summary


def test_the_example_updates_its_weights_where_they_lie():
    planned = Planned(EXAMPLE)
    assert planned.copies == 0
    assert planned.place("w") == planned.place("new_weights")


@pytest.mark.parametrize("source", [lambda: EXAMPLE, lambda: loop("y, x")], ids=["step", "swap"])
def test_a_converted_module_plans_to_the_same_size(source):
    graph_of(source())
    sizes = [row(snugfit("plan", path).stdout, "Snugfit") for path in (source(), "graph.json")]
    assert sizes[0] == sizes[1]


def test_a_syntax_error_shows_its_place():
    line = "  b = f32[4] negate(a a)"
    message = refusal("plan", module("a = f32[4] iota()\n" + line))
    column = line.rindex("a")
    assert f"m.hlo:5:{column + 1}:" in message
    shown, caret = message.splitlines()[-2:]
    assert caret.index("^") == shown.index(line) + column


def nested_calls(depth, calls=1):
    text = "f0 { x = V parameter(0) y = V negate(x) }\n"
    for level in range(depth):
        body = " ".join(f"y{n} = V call(x), to_apply=f{level}" for n in range(calls))
        text += f"f{level + 1} {{ x = V parameter(0) {body} }}\n"
    return START + f"b = V call(a), to_apply=f{depth}", text


REFUSED = {
    "'lost' is undefined": ("a = V negate(lost)",),
    "'a' is undefined": ("a = V negate(a)",),
    "recursion": ("a = V call(), to_apply=main",),
    "'g' is undefined": ("a = V call(), to_apply=f", "f { a = V call(), to_apply=g }"),
    "calls nest": nested_calls(1000),
    "every call expanded": nested_calls(12, calls=8),
    "tuples nest": ("a = " + "(" * 100_000,),
    "instructions nest": ("a = V " + "negate(" * 100_000,),
    "two instructions": ("a = V iota() a = V iota()",),
    "two roots": ("ROOT a = V iota() ROOT b = V iota()",),
    "numbered": ("a = V parameter(1)",),
    "no bound": ("a = f32[?] iota()",),
    "too large": ("a = f32[4294967296,4294967296] iota()",),
    "no element type": ("a = q32[4] iota()",),
    "layout": ("a = f32[4,4]{0,0} iota()",),
    "no such element": (START + "t = (V) tuple(a) b = V get-tuple-element(t), index=1",),
    "another shape": (START + "b = V call(u), to_apply=same", BRANCHES),
    "no parameter 0": ("a = V iota()", "", DONATED),
    "one size": ("p = s8[] parameter(0) a = V iota()", "", DONATED),
    "no operand 3": (START + "b = V custom-call(a), output_to_operand_aliasing={{}: (3, {})}",),
    "never closed": ('a = V iota(), text="',),
}


@pytest.mark.parametrize(("words", "parts"), REFUSED.items(), ids=REFUSED)
def test_refusals(words, parts):
    assert words in refusal("plan", module(*parts))


MIXED = f"""{START}k = V constant({{...}})
    b = V conditional(i, a, k), branch_computations={{same, turn}}
    s = (V, V, u32[]) copy-start(b)
    c = V call(a), to_apply=turn, control-predecessors={{b}}
    d = V copy-done(s)
    e = f32[16,16]{{0,1:T(2,2)}} bitcast(d)
    f = (V, s8[<=3]) custom-call(c, e), output_to_operand_aliasing={{{{0}}: (0, {{}})}}
    g = V get-tuple-element(f), index=0
    h = V fusion(g, i, u), kind=kLoop, calls={{ {START} b = V dynamic-update-slice(p, u, i) }}
    t = ((V, s32[]), V) custom-call-start(h, i), {ALIASED}
    w = V custom-call-done(t)
    r = V all-reduce-start(w), to_apply=sum
    ROOT z = V all-reduce-done(r)"""


def with_a_word_swapped(text, chance):
    """For another of its kind, so that the damage gets past the parser."""
    kind = chance.choice(
        [r"\b\d+", r"\w+(?=[,)])", r"[\w-]+(?=\()", r"\w+\[[\d,]*\]", r"(?<==)\w+"]
    )
    words = list(re.finditer(kind, text))
    word = chance.choice(words)
    other = chance.choice(NUMBERS) if word[0].isdigit() else chance.choice(words)[0]
    return f"{text[: word.start()]}{other}{text[word.end() :]}"


def truncated(text, chance):
    return text[: chance.randrange(len(text))]


@pytest.mark.parametrize("damage", [truncated, damaged_syntax, with_a_word_swapped])
def test_damage_is_planned_or_refused(damage):
    chance = random.Random(damage.__name__)
    texts = [EXAMPLE.read_text(), loop("y, x").read_text()]
    texts.append(module(MIXED, SUM + BRANCHES, DONATED).read_text())
    for text in texts:
        snugfit("plan", write("m.hlo", text))
    for _ in range(MUTATIONS):
        text = damage(chance.choice(texts), chance)
        result = attempt("plan", write("m.hlo", text), "--effort=1", "-o", "out.hlo")
        assert result.returncode in (DONE, BAD_INPUT), result.stderr + text
        assert "a bug in Snugfit" not in result.stderr, result.stderr + text
