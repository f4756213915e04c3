"""The structs and enums of include/snugfit. A test holds them to the headers."""

import ctypes
from typing import Any

NONE = 2**32 - 1
UNSET = 2**64 - 1
BROADCAST, PARTIAL = -1, -2

# In the order of their values.
ENUMS = {
    name: tuple(members.split())
    for name, members in {
        "status": "ok no-fit out-of-budget fault bad-input io-error no-memory internal",
        "algorithm": "auto no-reuse spatial temporal tflm lazy-best-fit size-runs xla xla-size",
        "share": "default none inplace overlap",
        "storage": "value constant state external weight",
        "sharing_kind": "view overwrite trail alias",
        "control": "none call loop branch",
        "binding": "copy alias",
        "step_kind": "op copy wait",
        "output": "plan csv header model graph summary trace json report picture source self_test "
        "partition_specs",
        "optimizer": "default sgd momentum adam",
        "loss": "default mse cross-softmax cross-sigmoid",
        "picker": "cost count",
        "chunk_event_kind": "alloc free idle resume",
        "conversion_kind": "all-gather reduce-scatter all-reduce all-to-all local-slice "
        "keep-on-first",
    }.items()
}

# The types that fields and parameters may have, and every struct once it is declared.
TYPES: dict[str, Any] = {
    "void": None,
    "bool": ctypes.c_bool,
    "enum": ctypes.c_int,
    "u32": ctypes.c_uint32,
    "u64": ctypes.c_uint64,
    "i64": ctypes.c_int64,
    "size": ctypes.c_size_t,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
    "text": ctypes.c_char_p,
    "pointer": ctypes.c_void_p,
    "char[128]": ctypes.c_char * 128,
    "char[1024]": ctypes.c_char * 1024,
    "u64[8]": ctypes.c_uint64 * 8,
    "i8": ctypes.c_int8,
}


def type_named(name: str) -> Any:
    return ctypes.POINTER(TYPES[name[:-1]]) if name.endswith("*") else TYPES[name]


class Struct(ctypes.Structure):
    def __init__(self, **fields: Any) -> None:
        super().__init__(**fields)
        if hasattr(self, "struct_size"):
            self.struct_size = ctypes.sizeof(self)


def _struct(name: str, declarations: str) -> Any:
    groups = (declaration.split() for declaration in declarations.split(";"))
    fields = [(field, type_named(kind)) for kind, *names in groups for field in names]
    TYPES[name] = type(name, (Struct,), {"_fields_": fields})
    return TYPES[name]


Error = _struct(
    "error",
    """enum status; u64 line column; char[1024] message; char[128] excerpt; u32 caret;
    u64[8] reserved""",
)
Progress = _struct("progress", "u64 best lower_bound; double seconds")
ProgressFn = TYPES["progress_fn"] = ctypes.CFUNCTYPE(
    ctypes.c_bool, ctypes.c_void_p, ctypes.POINTER(Progress)
)
SinkFn = TYPES["sink_fn"] = ctypes.CFUNCTYPE(
    ctypes.c_bool, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t
)
DumpFn = TYPES["dump_fn"] = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p)
Tiering = _struct(
    "tiering",
    """size struct_size; pointer context allows precedes; enum picker;
    double min_overlap max_overlap; pointer may_stay pick_start""",
)
Options = _struct(
    "options",
    """size struct_size; u64 capacity reserve alignment; double seconds; u32 effort threads;
    enum algorithm; bool keep_inputs; pointer allocator; progress_fn progress;
    pointer progress_context; text without; bool keep_order; enum share; text kernels;
    pointer target; tiering* tiering; bool recompute; u64 overwrite_inputs live_bytes;
    text dump; dump_fn on_dump; pointer dump_context; text cpu; double flops_per_byte;
    u64 max_arena""",
)

Gap = _struct("gap", "u32 buffer; i64 lower upper; u64 begin end")
Tie = _struct("tie", "u32 buffer anchor; i64 distance")
Buffers = _struct(
    "buffers",
    """size struct_size count; i64* lower upper; u64* size alignment pinned hint; text* names;
    gap* gaps; size gap_count; tie* ties; size tie_count""",
)
Packing = _struct(
    "packing",
    "size struct_size; u64 size lower_bound peak; i64 peak_time; bool* in_conflict; u32* arenas",
)

Quantisation = _struct("quantisation", "float* scales; i64* zero_points; size count; u32 axis")
Data = _struct("data", "pointer at; u64 bytes offset")
Window = _struct("window", "i64 size stride dilation before after")
Attributes = _struct(
    "attributes",
    """size struct_size; window* windows; u32* permutation; u32 axis filter_axis; u64 groups;
    text function; bool pads_itself""",
)
TensorSpec = _struct(
    "tensor_spec",
    """size struct_size; text name; u64 bytes; enum storage; u64 alignment pinned; text type;
    i64* shape; size rank; bool non_reusable; u32 memory; bool is_frozen;
    quantisation quantisation; data data""",
)
Sharing = _struct("sharing", "enum kind; u32 output input; bool required; u64 bytes")
OpSpec = _struct(
    "op_spec",
    """size struct_size; text name type; u32 region; u32* inputs; size input_count; u32* outputs;
    size output_count; u32* scratch; size scratch_count; u32* after; size after_count;
    sharing* sharing; size sharing_count; bool has_effects; enum control binding; u32* regions;
    size region_count; double flops transcendentals; text source kind activation; bool is_random;
    text axes; attributes* attributes""",
)
MemorySpec = _struct("memory_spec", "size struct_size; text name; u64 size; bool is_counted")
GraphInfo = _struct(
    "graph_info", "size struct_size tensor_count op_count region_count memory_count"
)
RegionInfo = _struct(
    "region_info", "size struct_size; text name; u32* inputs outputs; size input_count output_count"
)

_struct("memory", "text name; u64 size lower_bound")
_struct(
    "buffer",
    "text name; u32 tensor memory; u64 offset size; i64 lower upper; bool in_support is_copy",
)
_struct("buffer_list", "u32* at; size count")
_struct(
    "step",
    """u32 op; buffer_list reads writes scratch; u32 end first_block block_count; enum kind;
    bool is_rerun""",
)
_struct("block", "u32 first_step end_step; buffer_list inputs outputs")
_struct(
    "plan_info",
    """size memory_count buffer_count step_count block_count; u64 needed lower_bound peak;
    size rerun_count; double flops added_flops; u64 state_bytes; double instructions""",
)
_struct(
    "timing",
    """double seconds stalled_seconds; size copy_count; u64 copied_bytes;
    double lower_bound at_home xla given_order""",
)
Compiling = _struct(
    "compiling",
    "size struct_size; text name; bool feeds_rows keeps_tensors_whole;"
    " double extra_work; bool takes_int8_inputs; enum loss; double learning_rate; u64 parts",
)
Arena = _struct("arena", "text cpu kernels; u64 total head tail setup; text unknown")

TrainOptions = _struct(
    "train_options",
    "size struct_size; u64 batch; enum optimizer; text* frozen; size frozen_count; u64 alignment",
)
Dimension = _struct("dimension", "text name; i64 value")
Shape = _struct("shape", "text tensor; i64* dims; size rank")
LoadOptions = _struct(
    "load_options",
    """size struct_size; text kind; pointer allocator; text computation only;
    bool allocate_constants separate_outputs; train_options* train; dimension* dimensions;
    size dimension_count; shape* shapes; size shape_count; bool skip_weights; text kernels;
    bool keep_transfers""",
)
Tiling = _struct("tiling", "size struct_size; double extra_work extra_size")
_struct(
    "tiling_info",
    """size ops_before ops_after tiled_ops; u64 needed_before added_overhead work_before work_after
    file_bytes_before file_bytes_after""",
)

_struct("chunk_event", "enum kind; u32 chunk")
_struct(
    "heap_job",
    "chunk_event* events; size event_count; u64* sizes; size chunk_count; options* options",
)
HeapFn = TYPES["heap_fn"] = ctypes.CFUNCTYPE(
    ctypes.c_int, *map(type_named, ("pointer", "heap_job*", "u64*", "error*"))
)
HeapAlgorithm = _struct("heap_algorithm", "heap_fn run; pointer context")
HeapResult = _struct("heap_result", "size struct_size; u64 size minimum fragmentation")

_struct("total", "u64 high low")
_struct("choice", "size struct_size; total cost lower_bound; u64 peak; i64 peak_time")
Mesh = _struct("mesh", "size struct_size; u32* sizes; size axis_count; bool as_oneflow")
_struct("conversion", "enum kind; u32 op tensor mesh_axis; u64 bytes; double seconds runs")
_struct(
    "sharded_info",
    """pointer graph plan; size conversion_count;
    double seconds conversion_seconds with_any_memory on_one_device rerun_seconds""",
)
