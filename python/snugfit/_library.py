"""Finds the shared library and declares its functions. ctypes releases the GIL round each call."""

import ctypes
import os
import sys
from pathlib import Path

from ._structs import type_named

# The result, the name and the parameters. A test holds them to the headers.
PROTOTYPES = """
text version
enum pack buffers* options* u64* packing* error*
enum check_packing buffers* u64* options* error*
enum graph_create pointer pointer* error*
enum graph_add_memory pointer memory_spec* u32* error*
enum graph_add_tensor pointer tensor_spec* u32* error*
enum graph_add_op pointer op_spec* u32* error*
enum graph_add_region pointer text u32* error*
enum graph_set_ends pointer u32 u32* size u32* size error*
enum graph_finish pointer error*
enum graph_for_training pointer train_options* pointer* error*
enum graph_get_info pointer graph_info* error*
enum graph_get_tensor pointer u32 tensor_spec* error*
enum graph_get_op pointer u32 op_spec* error*
enum graph_get_region pointer u32 region_info* error*
void graph_destroy pointer
pointer model_get_graph pointer
plan_info* plan_get_info pointer
timing* plan_get_timing pointer
arena* plan_get_arena pointer
memory* plan_get_memory pointer size
buffer* plan_get_buffer pointer size
step* plan_get_step pointer size
block* plan_get_block pointer size
void plan_destroy pointer
enum model_load text load_options* pointer* error*
enum model_read pointer size text load_options* pointer* error*
enum model_of_graph pointer text pointer* error*
enum model_of_heap pointer text pointer* error*
enum model_join pointer* size text* size pointer* error*
enum model_plan pointer options* pointer* error*
enum model_advise pointer pointer options* error*
enum model_check pointer text options* pointer* error*
enum model_write pointer pointer enum sink_fn pointer error*
enum model_save pointer pointer text* size error*
enum model_compile pointer compiling* options* pointer* error*
enum model_tile pointer tiling* options* pointer* error*
tiling_info* model_get_tiling_info pointer
enum model_shard pointer mesh* options* pointer* error*
bool model_is_instance pointer
void model_destroy pointer
enum target_load text pointer pointer* error*
enum target_read pointer size text pointer pointer* error*
void target_destroy pointer
enum heap_create pointer pointer* error*
enum heap_alloc pointer text u64 error*
enum heap_free pointer text error*
enum heap_share pointer text text error*
enum heap_simulate pointer heap_algorithm* options* heap_result* error*
enum heap_get_chunk pointer text u64* u64* error*
enum heap_get_arena pointer text u32* error*
void heap_destroy pointer
sharded_info* sharded_get_info pointer
conversion* sharded_get_conversion pointer size
i8* sharded_get_layout pointer u32
enum sharded_write pointer pointer enum sink_fn pointer error*
enum sharded_save pointer pointer text* size text text error*
void sharded_destroy pointer
enum instance_solve pointer options* pointer* error*
enum instance_check pointer text options* pointer* error*
u32* answer_get_strategies pointer size*
choice* answer_get_choice pointer
enum answer_write pointer enum sink_fn pointer error*
enum answer_save pointer text* size error*
void answer_destroy pointer
"""


def _locate() -> str:
    if chosen := os.environ.get("SNUGFIT_LIBRARY"):
        return chosen
    # An editable install spreads the package over two folders.
    for folder in sys.modules[__name__.rpartition(".")[0]].__path__:
        for path in Path(folder).glob("libsnugfit.*"):
            return str(path)
    raise ImportError(
        "this copy of snugfit has no library: install it with pip, or set SNUGFIT_LIBRARY to a "
        "libsnugfit.so that you built"
    )


def _load() -> ctypes.CDLL:
    path = _locate()
    try:
        library = ctypes.CDLL(path)
        for result, name, *parameters in map(str.split, PROTOTYPES.strip().splitlines()):
            function = getattr(library, f"snug_{name}")
            function.restype = type_named(result)
            function.argtypes = [type_named(parameter) for parameter in parameters]
    except (OSError, AttributeError) as error:
        raise ImportError(f"cannot use {path} as Snugfit's library: {error}") from None
    return library


lib = _load()
