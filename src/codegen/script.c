#include "codegen/script.h"

#include "codegen/kernels/progress.h"

enum {
    ARENA_ALIGNMENT = 16
};

struct scripter {
    struct pool *pool;
    const snug_plan *plan;
    const snug_graph *graph;
    struct script *script;
    uint32_t *bank_of; /* For each memory. */
};

/* Tensors, with the buffer that each has at one step or at one end of a block. */
struct bound_tensors {
    struct ids tensors;
    snug_buffer_list buffers;
};

static uint32_t op_of(const struct scripter *it, const snug_step *step)
{
    return it->script->program.units[step->op].op;
}

static snug_status locate(struct scripter *it, const struct value *value, uint32_t buffer,
                          struct address *address)
{
    *address = (struct address){.bytes = value->bytes};
    if (value == it->script->program.reader)
        address->space = SPACE_READER;
    else if (value->is_state)
        address->space = SPACE_STATE, address->offset = value->state_offset;
    else if (value->data && (buffer == SNUG_NONE || !it->plan->buffers.at[buffer].is_copy))
        address->space = SPACE_FLASH;
    else if (buffer != SNUG_NONE)
        address->space = SPACE_ARENA, address->offset = it->plan->buffers.at[buffer].offset;
    if (address->space == SPACE_ARENA && it->bank_of) {
        address->bank = it->bank_of[it->plan->buffers.at[buffer].memory];
        address->offset += it->script->banks.at[address->bank].base;
    }
    return address->space == SPACE_FLASH
               ? snug_array_of(&it->script->program, value, &address->array)
               : SNUG_OK;
}

static snug_status locate_in(struct scripter *it, struct bound_tensors list, size_t index,
                             struct address *address)
{
    *address = (struct address){0};
    return index < list.tensors.count && list.tensors.at[index] != SNUG_NONE
               ? locate(it, it->script->program.values.at[list.tensors.at[index]],
                        list.buffers.at[index], address)
               : SNUG_OK;
}

static snug_status locate_at_step(struct scripter *it, const snug_step *step,
                                  const struct value *value, struct address *address)
{
    const snug_buffer_list lists[] = {step->reads, step->writes, step->scratch};
    FOR_EACH_OF (const snug_buffer_list, list, lists, COUNT_OF(lists))
        FOR_EACH (const uint32_t, buffer, *list)
            if (*buffer != SNUG_NONE && it->plan->buffers.at[*buffer].tensor == value->id)
                return locate(it, value, *buffer, address);
    return locate(it, value, SNUG_NONE, address);
}

static snug_status add(struct scripter *it, enum statement_kind kind, uint32_t op,
                       const struct address *addresses, size_t count)
{
    struct statement statement = {.kind = kind, .op = op};
    if (count)
        NEED(statement.addresses = snug_copy(it->pool, addresses, count * sizeof *addresses));
    PUSH(it->pool, it->script->statements, statement);
    return SNUG_OK;
}

static size_t last_index(const struct scripter *it)
{
    return it->script->statements.count - 1;
}

/* Adds the statement that an earlier one jumps past. */
static snug_status add_target(struct scripter *it, enum statement_kind kind, uint32_t op,
                              size_t from)
{
    TRY(add(it, kind, op, NULL, 0));
    it->script->statements.at[from].jump = last_index(it);
    return SNUG_OK;
}

static snug_status locate_fields(struct scripter *it, const snug_step *step,
                                 struct statement *statement)
{
    const struct kernel_call *call = statement->call;
    struct address *fields = NULL, address;
    for (size_t i = 0; i < call->fields.count; i++) {
        if (!call->fields.at[i].movable)
            continue;
        TRY(locate_at_step(it, step, call->fields.at[i].movable, &address));
        if (address.space != SPACE_ARENA)
            continue;
        if (!fields)
            NEW(it->pool, fields, call->fields.count);
        fields[i] = address;
    }
    statement->fields = fields;
    return SNUG_OK;
}

static snug_status add_call(struct scripter *it, const snug_step *step,
                            const struct kernel_call *call)
{
    struct address addresses[MAX_KERNEL_OPERANDS];
    for (size_t i = 0; call->viewed[0] && i < 2; i++)
        TRY(locate_at_step(it, step, call->viewed[i], &addresses[i]));
    if (!call->rows || (call->viewed[0] &&
                        addresses[0].offset + (uint64_t)call->view_bytes == addresses[1].offset))
        return SNUG_OK;
    for (size_t i = 0; i < call->argument_count; i++)
        TRY(locate_at_step(it, step, call->arguments[i].value, &addresses[i]));
    TRY(add(it, STATEMENT_CALL, op_of(it, step), addresses, call->argument_count));
    it->script->statements.at[last_index(it)].call = call;
    return locate_fields(it, step, &it->script->statements.at[last_index(it)]);
}

static snug_status locate_ring(struct scripter *it, const struct row_stage *maker,
                               const struct ring *ring, uint64_t unit, struct address *address)
{
    uint16_t *slots;
    NEW(it->pool, slots, (size_t)maker->rows);
    for (int32_t row = 0; row < maker->rows; row++)
        slots[row] = (uint16_t)(ring->offsets[row] / unit);
    struct array table = {snug_format(it->pool, "op%" PRIu32 "_%s", maker->op,
                                      ring->tensor == maker->output->id ? "slots" : "scratch"),
                          ELEMENT_UINT16, slots, (size_t)maker->rows};
    NEED(table.name);
    *address = (struct address){.space = SPACE_ARENA, .offset = unit, .slots = slots};
    return snug_store_array(&it->script->program, table, &address->array);
}

static snug_status locate_in_loop(struct scripter *it, const snug_step *step,
                                  const struct value *value, struct address *address)
{
    const struct row_loop *loop = it->script->program.units[step->op].loop;
    const struct planned_loop *planned = loop_at(it->plan, step);
    FOR_EACH (const struct ring, ring, planned->rings)
        if (ring->tensor == value->id)
            return locate_ring(it, &loop->stages[ring->stage], ring, planned->unit, address);
    return locate_at_step(it, step, value, address);
}

static snug_status add_turns(struct scripter *it, const snug_step *step,
                             const struct row_loop *loop)
{
    TRY(add(it, STATEMENT_TURNS, op_of(it, step), NULL, 0));
    size_t start = last_index(it);
    it->script->statements.at[start].loop = loop;
    it->script->statements.at[start].step = step;
    FOR_EACH_OF (const struct row_stage, stage, loop->stages, loop->count) {
        FOR_EACH (const struct kernel_call, call, stage->lowered->calls) {
            struct address addresses[MAX_KERNEL_OPERANDS];
            for (size_t i = 0; i < call->argument_count; i++)
                TRY(locate_in_loop(it, step, call->arguments[i].value, &addresses[i]));
            TRY(add(it, STATEMENT_CALL, stage->op, addresses, call->argument_count));
            struct statement *statement = &it->script->statements.at[last_index(it)];
            statement->call = call, statement->stage = stage, statement->loop = loop;
        }
    }
    return add_target(it, STATEMENT_END_TURNS, op_of(it, step), start);
}

static snug_status locate_all(struct scripter *it, struct bound_tensors first,
                              struct bound_tensors second, struct address **addresses)
{
    NEW(it->pool, *addresses, first.tensors.count + second.tensors.count);
    for (size_t i = 0; i < first.tensors.count; i++)
        TRY(locate_in(it, first, i, &(*addresses)[i]));
    for (size_t i = 0; i < second.tensors.count; i++)
        TRY(locate_in(it, second, i, &(*addresses)[first.tensors.count + i]));
    return SNUG_OK;
}

/* One by one and in order, as the checker has replayed them. */
static snug_status add_copies(struct scripter *it, uint32_t op, struct bound_tensors from,
                              size_t first, struct bound_tensors to)
{
    for (size_t i = 0; i < to.tensors.count; i++) {
        struct address pair[2];
        TRY(locate_in(it, from, first + i, &pair[0]));
        TRY(locate_in(it, to, i, &pair[1]));
        pair[1].bytes = MIN(pair[0].bytes, pair[1].bytes);
        if (pair[0].space && pair[1].space && pair[1].space != SPACE_FLASH &&
            (pair[0].space != pair[1].space || pair[0].offset != pair[1].offset))
            TRY(add(it, STATEMENT_COPY, op, pair, 2));
    }
    return SNUG_OK;
}

static snug_status add_block(struct scripter *it, const snug_block *block);

static struct bound_tensors results_of(const struct scripter *it, const snug_step *step,
                                       uint32_t index)
{
    return (struct bound_tensors){
        it->graph->regions.at[it->graph->ops.at[op_of(it, step)].regions.at[index]].outputs,
        it->plan->blocks.at[step->first_block + index].outputs};
}

static snug_status add_region(struct scripter *it, const snug_step *step, uint32_t index,
                              struct bound_tensors arguments)
{
    const struct op *op = &it->graph->ops.at[op_of(it, step)];
    const snug_block *block = &it->plan->blocks.at[step->first_block + index];
    struct bound_tensors parameters = {it->graph->regions.at[op->regions.at[index]].inputs,
                                       block->inputs};
    TRY(add_copies(it, op_of(it, step), arguments, first_argument(op), parameters));
    TRY(add_block(it, block));
    return gives_results(op, index)
               ? add_copies(it, op_of(it, step), results_of(it, step, index), 0,
                            (struct bound_tensors){op->outputs, step->writes})
               : SNUG_OK;
}

static snug_status add_loop(struct scripter *it, const snug_step *step, struct bound_tensors reads,
                            struct bound_tensors writes)
{
    struct address condition;
    TRY(add_copies(it, op_of(it, step), reads, 0, writes));
    TRY(add(it, STATEMENT_LOOP, op_of(it, step), NULL, 0));
    size_t start = last_index(it);
    TRY(add_region(it, step, 0, writes));
    TRY(locate_in(it, results_of(it, step, 0), 0, &condition));
    TRY(add(it, STATEMENT_BREAK, op_of(it, step), &condition, 1));
    size_t exit = last_index(it);
    TRY(add_region(it, step, 1, writes));
    TRY(add_target(it, STATEMENT_END_LOOP, op_of(it, step), exit));
    it->script->statements.at[last_index(it)].jump = start;
    return SNUG_OK;
}

static snug_status add_branch(struct scripter *it, const snug_step *step,
                              struct bound_tensors reads)
{
    const struct value *once = it->script->program.ops[op_of(it, step)].once;
    struct address condition;
    TRY(once ? locate(it, once, SNUG_NONE, &condition) : locate_in(it, reads, 0, &condition));
    TRY(add(it, once ? STATEMENT_ONCE : STATEMENT_IF, op_of(it, step), &condition, 1));
    size_t from = last_index(it);
    TRY(add_region(it, step, 0, reads));
    if (!once) {
        TRY(add_target(it, STATEMENT_ELSE, op_of(it, step), from));
        from = last_index(it);
        TRY(add_region(it, step, 1, reads));
    }
    return add_target(it, STATEMENT_END_IF, op_of(it, step), from);
}

static snug_status add_step(struct scripter *it, const snug_step *step)
{
    const struct op *op = &it->graph->ops.at[op_of(it, step)];
    const struct lowered *lowered = &it->script->program.ops[op_of(it, step)];
    struct bound_tensors reads = {op->inputs, step->reads}, writes = {op->outputs, step->writes};
    struct address *operands;
    if (it->script->program.units[step->op].loop)
        return add_turns(it, step, it->script->program.units[step->op].loop);
    if (op->control)
        return op->control == SNUG_CONTROL_LOOP ? add_loop(it, step, reads, writes)
                                                : add_branch(it, step, reads);
    FOR_EACH (const struct kernel_call, call, lowered->calls)
        TRY(add_call(it, step, call));
    if (!lowered->is_custom)
        return SNUG_OK;
    TRY(locate_all(it, reads, writes, &operands));
    return add(it, STATEMENT_CUSTOM, op_of(it, step), operands,
               op->inputs.count + op->outputs.count);
}

static snug_status add_transfer(struct scripter *it, const snug_step *step)
{
    const uint32_t ends[] = {step->reads.at[0], step->writes.at[0]};
    struct address pair[2];
    for (size_t i = 0; i < 2; i++)
        TRY(locate(it, it->script->program.values.at[it->plan->buffers.at[ends[i]].tensor], ends[i],
                   &pair[i]));
    return step->kind == SNUG_STEP_COPY ? add(it, STATEMENT_START, 0, pair, 2)
                                        : add(it, STATEMENT_WAIT, 0, &pair[1], 1);
}

static snug_status add_block(struct scripter *it, const snug_block *block)
{
    for (uint32_t s = block->first_step; s < block->end_step; s = it->plan->steps.at[s].end)
        TRY((it->plan->steps.at[s].kind == SNUG_STEP_OP ? add_step : add_transfer)(
            it, &it->plan->steps.at[s]));
    return SNUG_OK;
}

/* A training step makes a pass for each part of its batch. */
static snug_status add_passes(struct scripter *it)
{
    const struct imported *imported = it->script->program.imported;
    struct address goes_on;
    if (imported->parts <= 1)
        return add_block(it, it->plan->blocks.at);
    TRY(locate(it, it->script->program.values.at[imported->progress], SNUG_NONE, &goes_on));
    goes_on.offset += offsetof(struct training_progress, goes_on);
    TRY(add(it, STATEMENT_LOOP, 0, NULL, 0));
    TRY(add_block(it, it->plan->blocks.at));
    TRY(add(it, STATEMENT_BREAK, 0, &goes_on, 1));
    return add_target(it, STATEMENT_END_LOOP, 0, last_index(it));
}

/* A memory that holds only constants is the C file's own flash, and no bank. */
static snug_status list_banks(struct scripter *it)
{
    const snug_plan *plan = it->plan;
    struct script *script = it->script;
    NEW(it->pool, it->bank_of, plan->memories.count);
    script->arena_bytes = 0;
    for (uint32_t m = 0; m < plan->memories.count; m++) {
        uint64_t alignment = lcm(plan->alignments[m], ARENA_ALIGNMENT);
        if (m && m == plan->constants_memory)
            continue;
        struct bank bank = {plan->memories.at[m].name, round_up(script->arena_bytes, alignment),
                            MAX(plan->memories.at[m].size, 1), alignment};
        it->bank_of[m] = (uint32_t)script->banks.count;
        PUSH(it->pool, script->banks, bank);
        script->arena_bytes = round_up(bank.base + bank.bytes, 4);
    }
    return SNUG_OK;
}

static void mark_arrays(struct script *script, const struct address *addresses, size_t count)
{
    FOR_EACH_OF (const struct address, address, addresses, count)
        if (address->space == SPACE_FLASH || address->slots)
            script->is_array_used[address->array] = true;
}

static snug_status find_used_arrays(struct pool *pool, struct script *script)
{
    NEW(pool, script->is_array_used, script->program.arrays.count);
    mark_arrays(script, script->outputs, script->output_count);
    FOR_EACH (const struct statement, statement, script->statements) {
        const struct op *op = &script->program.graph->ops.at[statement->op];
        const struct kernel_call *call = statement->call;
        mark_arrays(script, statement->addresses,
                    call                                  ? call->argument_count
                    : statement->kind == STATEMENT_CUSTOM ? op->inputs.count + op->outputs.count
                                                          : statement->addresses != NULL);
        for (size_t i = 0; call && i < call->fields.count; i++)
            if (call->fields.at[i].array != SNUG_NONE)
                script->is_array_used[call->fields.at[i].array] = true;
    }
    return SNUG_OK;
}

snug_status snug_make_script(struct pool *pool, const struct program *program,
                             const snug_plan *plan, struct script *script, snug_error *err)
{
    TRY(snug_require_own_loops(program, plan, err));
    const struct region *main = &program->graph->regions.at[SNUG_MAIN_REGION];
    struct scripter it = {pool, plan, program->graph, script, NULL};
    struct address *ends;
    *script = (struct script){.program = *program,
                              .input_count = main->inputs.count,
                              .output_count = main->outputs.count,
                              .arena_bytes = round_up(MAX(plan->memories.at->size, 1), 4)};
    script->program.pool = pool;
    script->program.arrays.at = NULL;
    script->program.arrays.count = script->program.arrays.room = 0;
    script->program.array_keys = (struct names){0};
    FOR_EACH (const struct array, array, program->arrays)
        PUSH(pool, script->program.arrays, *array);
    if (plan->is_timed)
        TRY(list_banks(&it));
    TRY(locate_all(&it, (struct bound_tensors){main->inputs, plan->blocks.at->inputs},
                   (struct bound_tensors){main->outputs, plan->blocks.at->outputs}, &ends));
    if (program->fed)
        ends[0].bytes = program->fed->bytes;
    script->inputs = ends;
    script->outputs = ends + script->input_count;
    TRY(add_passes(&it));
    return find_used_arrays(pool, script);
}
