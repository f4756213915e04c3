"""Random modules full of aliasing. The checker trusts the graph that the reader made, so here each
plan is run cell by cell, and must compute what the text says."""

import os
import random
import re
from dataclasses import dataclass

import pytest

from command import DONE, NO, arena_of, attempt, plan_of, read_json, snugfit, write

MODULES = int(os.environ.get("SNUGFIT_MODULES", "150"))
ARRAY = "f32[16]"  # As large as the alignment, so that every buffer is one cell.
TURNS = 3


def tuple_of(count):
    return f"({', '.join([ARRAY] * count)})"


@dataclass
class Statement:
    name: str
    opcode: str
    arguments: list  # For control flow, one list for each callee.
    results: list
    callees: tuple = ()


@dataclass
class Computation:
    name: str
    parameters: list
    statements: list
    results: list


class Module:
    def __init__(self, chance, length=4):
        self.chance, self.length, self.text, self.names = chance, length, "", 0
        self.calls = set()
        parameters, results = chance.randint(1, 3), chance.randint(1, 4)
        self.entry = self.computation(parameters, results, depth=0)
        self.donors = chance.sample(range(max(parameters, results)), results)
        pairs = [f"{{{o}}}: (0, {{{p}}})" for o, p in enumerate(self.donors) if p < parameters]
        self.text = f"HloModule m, input_output_alias={{{', '.join(pairs)}}}\n{self.text}"

    def name(self):
        self.names += 1
        return f"v{self.names}"

    def computation(self, parameters, results, depth):
        name, lines = self.name(), []
        lines.append(f"{name}.in = {tuple_of(parameters)} parameter(0)")
        given = self.elements(f"{name}.in", parameters, lines)
        values, statements = list(given), []
        for _ in range(self.chance.randint(0, 4) if depth else self.chance.randint(2, self.length)):
            statements.append(self.statement(values, depth, lines))
            values += statements[-1].results
        returned = self.chance.choices(values, k=results)
        lines.append(f"ROOT {name}.out = tuple({', '.join(returned)})")
        self.text += f"{name} {{\n  " + "\n  ".join(lines) + "\n}\n"
        return Computation(name, given, statements, returned)

    def elements(self, source, count, lines):
        names = [self.name() for _ in range(count)]
        lines += [f"{n} = get-tuple-element({source}), index={i}" for i, n in enumerate(names)]
        return names

    def statement(self, values, depth, lines):
        chance, name = self.chance, self.name()
        plain = ["add", "dot", "dynamic-update-slice", "dynamic-update-slice", "constant"]
        opcode = chance.choice(plain + ["call", "while", "conditional"] * (depth < 2))
        if opcode in plain:
            arguments = chance.choices(values, k=0 if opcode == "constant" else 2)
            lines.append(f"{name} = {ARRAY} {opcode}({', '.join(arguments) or '{...}'})")
            if opcode == "dot":
                lines[-1] += ", lhs_batch_dims={0}, rhs_batch_dims={0}"
            return Statement(name, opcode, arguments, [name])
        self.calls.add(name)
        count = chance.randint(2, 3) if opcode == "conditional" else 1
        arguments = [chance.choices(values, k=chance.randint(1, 3)) for _ in range(count)]
        results = len(arguments[0]) if opcode == "while" else chance.randint(1, 3)
        callees = [self.computation(len(given), results, depth + 1) for given in arguments]
        operands = ", ".join(f"tuple({', '.join(given)})" for given in arguments)
        names = ", ".join(callee.name for callee in callees)
        if opcode == "while":
            condition = f"{{ s = {tuple_of(results)} parameter(0) go = pred[] constant(true) }}"
            self.text += f"{name}.condition {condition}\n"
            rest = f"{operands}), condition={name}.condition, body={names}"
        elif opcode == "call":
            rest = f"{operands}), to_apply={names}"
        else:
            rest = f"s32[] constant(0), {operands}), branch_computations={{{names}}}"
        lines.append(f"{name} = {tuple_of(results)} {opcode}({rest}")
        return Statement(name, opcode, arguments, self.elements(name, results, lines), callees)


def branch_taken(name, count, seed):
    return random.Random(f"{name} {seed}").randrange(count)


def meaning(computation, arguments, seed):
    """A value is a hash of the instruction's name and of what it read."""
    values = dict(zip(computation.parameters, arguments, strict=True))
    for step in computation.statements:
        if step.callees:
            taken = branch_taken(step.name, len(step.callees), seed)
            results = [values[name] for name in step.arguments[taken]]
            for _ in range(TURNS if step.opcode == "while" else 1):
                results = meaning(step.callees[taken], results, seed)
        else:
            results = [hash((step.name, *(values[name] for name in step.arguments)))]
        values.update(zip(step.results, results, strict=True))
    return [values[name] for name in computation.results]


class Machine:
    """Calls move nothing: XLA binds their operands and results by alias."""

    def __init__(self, graph, plan, seed):
        self.ops = graph["ops"] + [op for r in graph.get("regions", []) for op in r["ops"]]
        self.places = [(buffer["memory"], buffer["offset"]) for buffer in plan["buffers"]]
        self.cells, self.seed = {}, seed

    def run(self, steps):
        for step in steps:
            op, regions = self.ops[step["op"]], step.get("regions")
            if op["type"] == "while":
                for region in [*regions * TURNS, regions[0]]:
                    self.run(region)
            elif regions:
                self.run(regions[branch_taken(op["name"], len(regions), self.seed)])
            elif step["writes"]:
                self.compute(op, step)

    def compute(self, op, step):
        reads = [self.places[buffer] for buffer in step["reads"]]
        place = self.places[step["writes"][0]]
        assert op["type"] != "dynamic-update-slice" or place == reads[0] != reads[1]
        assert op["type"] not in ("dot", "copy") or place not in reads
        read = [self.cells[cell] for cell in reads]
        self.cells[place] = read[0] if op["type"] == "copy" else hash((op["name"], *read))


def module_with_all_parameters_donated(chance, length=4):
    """What is not donated has no cell."""
    while True:
        module = Module(chance, length)
        if set(range(len(module.entry.parameters))) <= set(module.donors):
            return module


def assert_computes(module, source, plan):
    snugfit("convert", source, "--alloc-constants", "-o", "graph.json")
    arguments = list(range(len(module.entry.parameters)))
    for seed in range(4):
        machine = Machine(read_json("graph.json"), plan, seed)
        given = [machine.places[buffer] for buffer in plan["inputs"][-len(arguments) :]]
        machine.cells.update(zip(given, arguments, strict=True))
        machine.run(plan["steps"])
        results = [machine.places[buffer] for buffer in plan["outputs"][1:]]
        expected = meaning(module.entry, arguments, seed)
        assert [machine.cells[place] for place in results] == expected, module.text
        assert len(set(results)) == len(results), module.text
        for place, donor in zip(results, module.donors, strict=True):
            assert donor >= len(given) or place == given[donor], module.text


@pytest.mark.parametrize("options", [(), ("--keep-order",), ("--share=none",)])
def test_a_plan_computes_what_the_text_says(options):
    for number in range(MODULES):
        module = module_with_all_parameters_donated(random.Random(f"{number} {options}"))
        source = write("m.hlo", module.text)
        plan = plan_of(source, "--alloc-constants", "--effort=1", *options)
        assert_computes(module, source, plan)


def test_a_plan_with_reruns_computes_what_the_text_says():
    with_reruns = 0
    for number in range(MODULES):
        module = module_with_all_parameters_donated(random.Random(number), length=24)
        source = write("m.hlo", module.text)
        options = ["--alloc-constants", "--effort=1", *["--keep-order"] * (number % 2)]
        capacity = max(arena_of(plan_of(source, *options)) - 64, 1)
        options += ["--recompute", "--capacity", capacity, "-o", "plan.json"]
        result = attempt("plan", source, *options)
        assert result.returncode in (DONE, NO), result.stderr
        assert "a bug" not in result.stderr
        if result.returncode == DONE:
            plan = read_json("plan.json")
            with_reruns += len({step["op"] for step in plan["steps"]}) < len(plan["steps"])
            assert_computes(module, source, plan)
    assert with_reruns > MODULES // 20


def test_every_option_gives_a_plan_that_passes():
    for number in range(MODULES):
        chance = random.Random(number)
        module = Module(chance)
        source = write("m.hlo", module.text)
        computation = chance.choice(re.findall(r"^(v\d+) {", module.text, re.MULTILINE))
        chosen = {f"{module.entry.name}.in", chance.choice(module.entry.statements).name}
        options = chance.choice(
            [
                [],
                ["--separate-outputs"],
                ["--separate-outputs", "--alloc-constants"],
                [f"--computation={computation}"],
                [f"--only={','.join(sorted(chosen - module.calls))}"],
            ]
        )
        plan_of(source, "--effort=1", "-o", "out.hlo", *options)
        snugfit("check", source, "plan.json", *options)
        snugfit("plan", "out.hlo", "--keep-order", "--effort=1", *options)
