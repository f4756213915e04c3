/* What a compiled model takes beside its arena. Only a compiler can tell the code's size and speed,
 * so those are fits to real models, built by GCC at -O2 and counted under QEMU. */
#include "base/dump.h"
#include "codegen/compiled.h"
#include "codegen/instructions.h"

enum {
    STACK_BYTES = 768, /* No kernel, with the C library's functions that it calls, takes more. */
    FIXED_CODE_BYTES = 100,
    BYTES_PER_CALL = 14,
    BYTES_PER_WEIGHT = 92,
    BYTES_PER_OPERAND = 12,
    BYTES_PER_STAGE = 24,
    BYTES_PER_KERNEL = 600,
    UNKNOWN_COST = 20 /* Of an element, in a kernel that no model of the fit calls. */
};

static enum instruction_set instruction_set_of(const char *cpu)
{
    static const struct {
        const char *cpu;
        enum instruction_set set;
    } SETS[] = {{"cortex-m0plus", SET_THUMB_1}, {"cortex-m3", SET_THUMB_2},
                {"cortex-m4", SET_DSP},         {"cortex-m7", SET_DSP},
                {"cortex-m33", SET_DSP},        {"cortex-m55", SET_HELIUM},
                {"cortex-m85", SET_HELIUM},     {"rv32", SET_RISC_V}};
    for (size_t i = 0; i < COUNT_OF(SETS); i++)
        if (strcmp(SETS[i].cpu, cpu) == 0)
            return SETS[i].set;
    return SET_RISC_V_WITH_FLOATS;
}

double snug_instructions_of(const struct program *program, const char *name)
{
    FOR_EACH_OF (const struct instruction_cost, cost, COSTS, COUNT_OF(COSTS))
        if (strcmp(cost->name, name) == 0)
            return cost->on[instruction_set_of(program->cpu)];
    return strstr(name, " product") ? UNKNOWN_COST / 4 : UNKNOWN_COST;
}

static double work_of_counts(const struct program *program, const struct kernel_call *call,
                             bool per_call)
{
    double work = snug_instructions_of(program, "call");
    FOR_EACH (const struct work_count, count, call->counts)
        if (count->is_per_call == per_call)
            work += count->amount * snug_instructions_of(program, count->name);
    return work;
}

/* A copy that can be a view counts as one while its tensors are whole. */
void snug_estimate_calls(const struct program *program, struct lowered *lowered)
{
    FOR_EACH (const struct kernel_call, call, lowered->calls) {
        double work = work_of_counts(program, call, false);
        lowered->work += work;
        lowered->whole_work += call->viewed[0] ? 0 : work;
        lowered->work_of_call += work_of_counts(program, call, true);
    }
}

void snug_dump_counts(const struct script *script, const snug_options *options)
{
    size_t index = 0;
    FOR_EACH (const struct statement, statement, script->statements) {
        const struct row_loop *loop = statement->loop;
        if (statement->kind == STATEMENT_TURNS)
            snug_dump(options, PASS_COMPILE, "between calls: %s=%" PRId32,
                      loop->batch > 1 ? "batch" : "turn", moments_of(loop));
        if (!statement->call)
            continue;
        int32_t calls = loop ? calls_of(loop, statement->stage) : 1;
        snug_dump(options, PASS_COMPILE, "call %zu: call=%" PRId32, index, calls);
        FOR_EACH (const struct work_count, count, statement->call->counts)
            snug_dump(options, PASS_COMPILE, "call %zu: %s=%.0f", index, count->name,
                      count->amount * (count->is_per_call ? calls - 1 : 1));
        index++;
    }
}

/* Not the struct's own size, which depends on the host's pointers. */
static uint64_t flash_of_parameters(const struct kernel_call *call)
{
    uint64_t bytes = 0;
    FOR_EACH (const struct parameter, field, call->fields)
        bytes +=
            field->array != SNUG_NONE ? 4 : MAX(field->count, 1) * snug_element_width(field->type);
    return bytes;
}

snug_status snug_cost_of_script(struct pool *pool, const struct script *script,
                                struct running_cost *cost)
{
    const struct program *program = &script->program;
    struct names kernels = {0};
    uint32_t known;
    double work = 0;
    *cost = (struct running_cost){script->arena_bytes, program->state_bytes, STACK_BYTES,
                                  FIXED_CODE_BYTES, 0};
    for (size_t i = 0; i < program->arrays.count; i++)
        if (script->is_array_used[i])
            cost->flash +=
                program->arrays.at[i].count * snug_element_width(program->arrays.at[i].type);
    FOR_EACH (const struct stored_weight, weight, program->imported->weights)
        cost->flash += BYTES_PER_WEIGHT +
                       (weight->floats.initial ? (size_t)weight->floats.count * sizeof(float) : 0);
    FOR_EACH (const struct statement, statement, script->statements) {
        const struct kernel_call *call = statement->call;
        cost->flash += statement->stage ? BYTES_PER_CALL + BYTES_PER_STAGE : BYTES_PER_CALL;
        work +=
            statement->kind == STATEMENT_TURNS ? snug_work_of_loop(program, statement->loop) : 0;
        if (!call)
            continue;
        if (statement->fields)
            cost->stack = STACK_BYTES + MAX_PARAMETER_BYTES; /* The call copies its parameters. */
        TRY(snug_names_add(pool, &kernels, call->kernel->name, 0, &known));
        cost->flash += flash_of_parameters(call) + BYTES_PER_OPERAND * call->argument_count +
                       (known == SNUG_NONE ? BYTES_PER_KERNEL : 0);
        work += statement->stage ? 0 : work_of_counts(program, call, false);
    }
    cost->instructions = (uint64_t)(work * MAX(program->imported->parts, 1));
    return SNUG_OK;
}
