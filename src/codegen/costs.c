/* What a compiled model takes beside its arena. Only a compiler can tell the code's size and speed,
 * so those are fits to real models, built by GCC at -O2 for Cortex-M4 and counted under QEMU. */
#include "codegen/compiled.h"

enum {
    STACK_BYTES = 512, /* No kernel, with the C library's functions that it calls, takes more. */
    FIXED_CODE_BYTES = 100,
    BYTES_PER_CALL = 14,
    BYTES_PER_OPERAND = 12,
    BYTES_PER_STAGE = 24,
    BYTES_PER_KERNEL = 600,
    INSTRUCTIONS_PER_CALL = 150,
    INSTRUCTIONS_PER_PRODUCT = 5,
    INSTRUCTIONS_PER_OUTPUT = 50
};

static uint64_t instructions_of(const struct program *program, uint32_t id)
{
    const struct op *op = &program->source->ops.at[id];
    bool computes = op->flops > 0 && op->outputs.count && op->outputs.at[0] != SNUG_NONE;
    double outputs = computes ? program->values.at[op->outputs.at[0]]->elements : 0;
    return (uint64_t)(program->ops[id].products * INSTRUCTIONS_PER_PRODUCT +
                      outputs * INSTRUCTIONS_PER_OUTPUT);
}

snug_status snug_cost_of_script(struct pool *pool, const struct script *script,
                                struct running_cost *cost)
{
    const struct program *program = &script->program;
    struct names kernels = {0};
    uint32_t latest = SNUG_NONE, known;
    *cost = (struct running_cost){script->arena_bytes, program->state_bytes, STACK_BYTES,
                                  FIXED_CODE_BYTES, 0};
    for (size_t i = 0; i < program->arrays.count; i++)
        if (script->is_array_used[i])
            cost->flash +=
                program->arrays.at[i].count * snug_element_width(program->arrays.at[i].type);
    FOR_EACH (const struct statement, statement, script->statements) {
        const struct kernel_call *call = statement->call;
        cost->flash += BYTES_PER_CALL;
        cost->flash += statement->stage ? BYTES_PER_STAGE : 0;
        cost->instructions +=
            INSTRUCTIONS_PER_CALL * (uint64_t)(statement->stage ? statement->stage->rows : 1);
        if (!call)
            continue;
        TRY(snug_names_add(pool, &kernels, call->kernel->name, 0, &known));
        cost->flash += call->parameter_bytes + BYTES_PER_OPERAND * call->argument_count +
                       (known == SNUG_NONE ? BYTES_PER_KERNEL : 0);
        cost->instructions += statement->op == latest ? 0 : instructions_of(program, statement->op);
        latest = statement->op;
    }
    return SNUG_OK;
}
