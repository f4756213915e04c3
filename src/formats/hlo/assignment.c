/* Reads XLA's dump of its buffer assignment as a plan in the module's order. Its allocations are
 * laid end to end in the arena, except those of donated parameters. */
#include <stdlib.h>

#include "base/arith.h"
#include "check/check.h"
#include "formats/hlo/hlo.h"
#include "schedule/expand/expand.h"

struct assignment_entry {
    uint64_t offset; /* In its allocation. */
    uint64_t size;
    uint32_t allocation; /* 1 + its index; 0 if the dump has no such value. */
};

struct xla_allocation {
    uint64_t size, base;
    uint32_t memory;
    bool is_used;
};

struct assignment_reader {
    struct pool *pool;
    const snug_graph *graph;
    const struct text *text;
    snug_error *err;
    VEC(struct xla_allocation) allocations;
    struct assignment_entry *entries; /* For each tensor. */
    struct names other_names; /* The dump's names for tensors, where they differ from ours. */
};

bool snug_hlo_owns_assignment(const struct text *text)
{
    const char *start = text->begin + strspn(text->begin, " \r\n");
    return strncmp(start, "BufferAssignment:", strlen("BufferAssignment:")) == 0 ||
           strncmp(start, "allocation 0:", strlen("allocation 0:")) == 0;
}

static snug_status number_after(const struct assignment_reader *reader, struct slice line,
                                const char *prefix, uint64_t *number)
{
    const char *at = memmem(line.begin, (size_t)(line.end - line.begin), prefix, strlen(prefix));
    if (!at || !is_digit(at[strlen(prefix)]) ||
        (*number = strtoull(at + strlen(prefix), NULL, 10)) > MAX_BYTES >> 16)
        return BAD_TEXT(reader->text, at ? at : line.begin, reader->err,
                        "this line needs '%s' and a number below 2^46", prefix);
    return SNUG_OK;
}

/* Follows a node back through forwarding instructions, and into calls. */
static struct position definition_of(const struct module *module, struct position at)
{
    for (;;) {
        at = snug_hlo_trace_back(module, at);
        const struct instruction *call = instruction_at(module, at.instruction);
        if (!is_op(call, "call"))
            return at;
        at.instruction = module->computations.at[call->callees.at[0]].root;
    }
}

/* The dump names the result of an async-start after the instruction that is wrapped. */
static snug_status name_wrapped_results(struct assignment_reader *reader,
                                        const struct module *module,
                                        const struct instruction *start)
{
    uint32_t root = module->computations.at[start->callees.at[0]].root, earlier;
    uint32_t first = element_node(start->shape, 1);
    if (first == SNUG_NONE ||
        !snug_hlo_compatible(start->shape + first, instruction_at(module, root)->shape))
        return SNUG_OK;
    for (uint32_t node = 0; node < start->shape[first].nodes; node++) {
        struct position inner = definition_of(module, (struct position){root, node});
        const char *ours, *theirs;
        TRY(snug_hlo_name_value(
            reader->pool, &(struct hlo_value){.instruction = start, .node = first + node}, &ours));
        TRY(snug_hlo_name_value(
            reader->pool,
            &(struct hlo_value){.instruction = instruction_at(module, inner.instruction),
                                .node = inner.node},
            &theirs));
        TRY(snug_names_add(reader->pool, &reader->other_names, theirs,
                           snug_names_find(&reader->graph->names, ours), &earlier));
    }
    return SNUG_OK;
}

/* The size of a tuple's table of pointers depends on the backend. A TPU pads it, and may have
 * shorter pointers. */
static bool may_have_size(const struct tensor *tensor, uint64_t size)
{
    enum {
        TPU_TABLE_UNIT = 32
    };
    if (size == tensor->bytes || strcmp(tensor->type, "tuple") != 0)
        return size == tensor->bytes;
    return size % TPU_TABLE_UNIT == 0 && size >= tensor->bytes / 2;
}

/* The line is like: value: <12 add.3{0} (phi) @0> (size=4,offset=64): f32[] */
static snug_status read_value(struct assignment_reader *reader, struct slice line)
{
    const char *name = line.begin + strlen("value: <");
    uint64_t size, offset;
    name += strspn(name, "0123456789 ");
    TRY(number_after(reader, line, "(size=", &size));
    TRY(number_after(reader, line, ",offset=", &offset));
    NEED(name = snug_copy_text(reader->pool, name, strcspn(name, " >\r\n")));
    uint32_t tensor = snug_names_find(&reader->graph->names, name);
    if (tensor == SNUG_NONE)
        tensor = snug_names_find(&reader->other_names, name);
    if (!in_arena(reader->graph, tensor))
        return SNUG_OK;
    struct xla_allocation *allocation = &reader->allocations.at[reader->allocations.count - 1];
    snug_status status = SNUG_OK;
    if (!may_have_size(&reader->graph->tensors.at[tensor], size))
        status =
            FAULT(reader->err, "'%s' has %" PRIu64 " bytes here, and %" PRIu64 " in the module",
                  name, size, reader->graph->tensors.at[tensor].bytes);
    else if (offset + size > allocation->size)
        status = FAULT(reader->err, "'%s' ends outside its allocation", name);
    reader->entries[tensor] =
        (struct assignment_entry){offset, size, (uint32_t)reader->allocations.count};
    allocation->is_used = true;
    allocation->memory = MAX(allocation->memory, reader->graph->tensors.at[tensor].memory);
    return status;
}

static snug_status read_lines(struct assignment_reader *reader)
{
    for (const char *at = reader->text->begin; *(at += strspn(at, " \t\r\n"));) {
        struct slice line = {at, at + strcspn(at, "\r\n")};
        uint64_t size;
        if (strncmp(at, "allocation ", strlen("allocation ")) == 0) {
            TRY(number_after(reader, line, "size ", &size));
            PUSH(reader->pool, reader->allocations, (struct xla_allocation){.size = size});
        } else if (strncmp(at, "value: <", strlen("value: <")) == 0 && reader->allocations.count) {
            TRY(read_value(reader, line));
        } else if (strncmp(at, "Total bytes used", strlen("Total bytes used")) == 0) {
            break;
        }
        at = line.end;
    }
    return SNUG_OK;
}

/* The dump omits values that are only passed on, such as a parameter that a loop leaves alone.
 * Those take the entry of an alias. */
static void fill_omitted_entries(const struct assignment_reader *reader, const snug_plan *plan,
                                 const tie_vec *ties)
{
    for (bool spread = true; spread;) {
        spread = false;
        for (size_t i = 0; i < ties->count; i++) {
            struct assignment_entry
                *a = &reader->entries[plan->buffers.at[ties->at[i].buffer].tensor],
                *b = &reader->entries[plan->buffers.at[ties->at[i].anchor].tensor];
            if (!a->allocation != !b->allocation) {
                *a = *b = a->allocation ? *a : *b;
                spread = true;
            }
        }
    }
}

snug_status snug_hlo_read_assignment(struct pool *scratch, const snug_model *model,
                                     const struct text *text, snug_plan *plan, snug_error *err)
{
    struct assignment_reader reader = {
        .pool = scratch, .graph = model->graph, .text = text, .err = err};
    const struct module *module = &((const struct hlo *)model->details)->module;
    tie_vec ties = {0};
    uint64_t top = 0;
    NEW(scratch, reader.entries, model->graph->tensors.count);
    RESERVE(scratch, reader.allocations, 1);
    for (uint32_t id = 0; id < module->instructions.count; id++)
        if (is_op(instruction_at(module, id), "async-start") &&
            instruction_at(module, id)->callees.count)
            TRY(name_wrapped_results(&reader, module, instruction_at(module, id)));
    TRY(read_lines(&reader));
    TRY(snug_expand(scratch, model->graph, NULL, false, plan, &ties));
    fill_omitted_entries(&reader, plan, &ties);
    for (size_t i = 0; i < reader.allocations.count; i++) {
        struct xla_allocation *allocation = &reader.allocations.at[i];
        if (allocation->is_used && !allocation->memory) {
            allocation->base = top;
            top = MIN(round_up(top + allocation->size, HLO_ALIGNMENT), MAX_BYTES);
        }
    }
    for (size_t i = 0; i < plan->buffers.count; i++) {
        snug_buffer *buffer = &plan->buffers.at[i];
        struct assignment_entry entry = reader.entries[buffer->tensor];
        if (!entry.allocation)
            return FAULT(err, "'%s' has no place in the assignment", buffer->name);
        buffer->memory = reader.allocations.at[entry.allocation - 1].memory;
        buffer->offset = reader.allocations.at[entry.allocation - 1].base + entry.offset;
        buffer->size = entry.size;
    }
    plan->states_sizes = true;
    return snug_plan_size_arena(plan, 0);
}
