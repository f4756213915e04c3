"""Programs of any size, in the shapes that make a careless planner quadratic."""

from collections.abc import Callable
from dataclasses import dataclass, field

LONG_NAME_BYTES = 4000


@dataclass(frozen=True)
class Node:
    """Makes one tensor of `rows` x 4 x 4 floats."""

    name: str
    kind: str  # input, tanh, view, add, sum, join, slice or call
    inputs: list["Node"]
    rows: int
    first_row: int = 0  # Of a slice.


@dataclass
class Program:
    nodes: list[Node] = field(default_factory=list)
    stem: str = "t"
    donates: bool = False  # Each input is a memory of its own.

    def add(self, kind: str, inputs: list[Node], rows: int = 0, first_row: int = 0) -> Node:
        name = f"{self.stem}{len(self.nodes)}"
        self.nodes.append(Node(name, kind, inputs, rows or inputs[0].rows, first_row))
        return self.nodes[-1]

    def input(self, rows: int = 8) -> Node:
        return self.add("input", [], rows)

    def join(self, parts: list[Node]) -> Node:
        return self.add("join", parts, sum(part.rows for part in parts))

    def outputs(self) -> list[Node]:
        read = {source.name for node in self.nodes for source in node.inputs}
        return [node for node in self.nodes if node.name not in read]


def chain(program: Program, count: int) -> None:
    """Each operator also reads the value before the last."""
    before = last = program.input()
    for _ in range(count):
        before, last = last, program.add("sum", [before, last])


def run_of(*kinds: str) -> Callable[[Program, int], None]:
    def build(program: Program, count: int) -> None:
        last = program.input()
        for index in range(count):
            last = program.add(kinds[index % len(kinds)], [last])

    return build


def all_live(program: Program, count: int) -> None:
    for index in range(count // 2):
        program.add("tanh", [program.input(1 + index * 7919 % 97)])


def donated(program: Program, count: int) -> None:
    program.donates = True
    all_live(program, count)


def many_inputs(program: Program, count: int) -> None:
    program.add("sum", [program.input() for _ in range(count)])


def many_readers(program: Program, count: int) -> None:
    total = shared = program.input()
    for _ in range(count):
        total = program.add("add", [total, shared])


def fan(program: Program, count: int) -> None:
    root = program.add("tanh", [program.input()])
    program.join([program.add("tanh", [root]) for _ in range(count)])


def slices(program: Program, count: int) -> None:
    whole = program.input(count // 2)
    parts = [program.add("slice", [whole], 1, row) for row in range(whole.rows)]
    program.join([program.add("tanh", [part]) for part in parts])


def live_views(program: Program, count: int) -> None:
    views = [program.input()]
    for _ in range(count):
        views.append(program.add("view", views[-1:]))
    program.add("sum", views)


def growing_join(program: Program, count: int) -> None:
    """As a cache grows by one token after another."""
    whole = token = program.input(1)
    for _ in range(count // 2):
        whole = program.join([whole, program.add("tanh", [token])])


def long_names(program: Program, count: int) -> None:
    program.stem = "t" * LONG_NAME_BYTES
    chain(program, count // 10)


SHAPES: dict[str, Callable[[Program, int], None]] = {
    "chain": chain,
    "overwrites": run_of("tanh"),
    "views": run_of("view", "view", "view", "tanh"),
    "live-views": live_views,
    "all-live": all_live,
    "donated": donated,
    "inputs": many_inputs,
    "readers": many_readers,
    "fan": fan,
    "slices": slices,
    "growing": growing_join,
    "regions": run_of("call"),
    "names": long_names,
}
