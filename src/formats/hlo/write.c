/* Writes the module's own text, with each computation's instructions in the plan's order and
 * a clone for each rerun. */
#include "formats/hlo/clones.h"
#include "formats/hlo/hlo.h"

/* A computation that is called from several places takes the order of its first call. */
static snug_status find_blocks(struct pool *pool, const snug_model *model, const snug_plan *plan,
                               const snug_block ***block_of)
{
    const struct hlo *hlo = model->details;
    NEED(*block_of = snug_alloc(pool, hlo->module.computations.count, sizeof(const snug_block *)));
    for (size_t i = plan->blocks.count; i-- > 0;) {
        const snug_block *block = &plan->blocks.at[i];
        if (block->first_step < block->end_step)
            (*block_of)[hlo->computation_of.at
                            [model->graph->ops.at[plan->steps.at[block->first_step].op].region]] =
                block;
    }
    return SNUG_OK;
}

static void put_slice(struct out *out, const char *begin, const char *end)
{
    snug_put_bytes(out, begin, (size_t)(end - begin));
}

/* Returns where to continue in the original text. */
static const char *put_header(struct out *out, const struct module *module)
{
    struct slice scheduled = snug_hlo_attribute(module->header, "is_scheduled");
    if (!module->header.begin) {
        snug_put(out, "HloModule module, is_scheduled=true\n\n");
        return module->text.begin;
    }
    put_slice(out, module->text.begin, scheduled.begin ? scheduled.begin : module->header.begin);
    snug_put(out, scheduled.begin ? "true" : ", is_scheduled=true");
    return scheduled.begin ? scheduled.end : module->header.begin;
}

static void put_name(struct out *out, const struct cloned_body *body, const char *name,
                     uint32_t clone)
{
    snug_put(out, "%");
    snug_put(out, name);
    if (clone)
        snug_put_format(out, "%s%" PRIu32, body->suffix, clone);
}

/* In %p#0, the clone's suffix goes after p. */
static void put_operand(struct out *out, const struct module *module,
                        const struct cloned_body *body, const struct instruction *operand,
                        uint32_t clone)
{
    const struct instruction *tuple = outermost_tuple(module, operand);
    put_name(out, body, tuple->name, clone);
    snug_put(out, operand->name + strlen(tuple->name));
}

static bool is_as_given(const struct cloned_body *body, const struct hlo_statement *statement,
                        size_t operand_count)
{
    for (size_t i = 0; i < operand_count; i++)
        if (body->clone_of.at[statement->first_operand + i])
            return false;
    return !statement->clone;
}

static void put_statement(struct out *out, const struct module *module,
                          const struct cloned_body *body, const struct hlo_statement *statement)
{
    const struct instruction *instruction = instruction_at(module, statement->id);
    const char *at =
        statement->clone ? strchr(instruction->place, '=') : instruction->statement.begin;
    if (statement->clone) {
        put_name(out, body, instruction->name, statement->clone);
        snug_put(out, " ");
    }
    if (instruction->operands.count && !is_as_given(body, statement, instruction->operands.count)) {
        put_slice(out, at, instruction->operand_list.begin);
        for (size_t i = 0; i < instruction->operands.count; i++) {
            snug_put(out, i ? ", " : "");
            put_operand(out, module, body, operand_of(module, instruction, i),
                        body->clone_of.at[statement->first_operand + i]);
        }
        at = instruction->operand_list.end;
    }
    if (statement->clone && fused_computation(module, instruction)) {
        struct slice calls = snug_hlo_attribute(instruction->attributes, "calls");
        put_slice(out, at, calls.begin);
        put_name(out, body, fused_computation(module, instruction)->name, statement->clone);
        at = calls.end;
    }
    put_slice(out, at, instruction->statement.end);
}

static void put_fusions(struct out *out, const struct module *module,
                        const struct cloned_body *body)
{
    FOR_EACH (const struct hlo_statement, statement, body->statements) {
        const struct computation *fused =
            fused_computation(module, instruction_at(module, statement->id));
        if (!fused || !statement->clone)
            continue;
        put_name(out, body, fused->name, statement->clone);
        snug_put(out, " {");
        put_slice(out, fused->body.begin, fused->body.end);
        snug_put(out, "}\n\n");
    }
}

/* Writes the text from `at` to the end of the computation's body. */
static snug_status put_computation(struct pool *scratch, const struct hlo *hlo,
                                   const struct computation *computation, const snug_plan *plan,
                                   const snug_block *block, const char *at, struct out *out,
                                   snug_error *err)
{
    const struct module *module = &hlo->module;
    id_vec runs = {0};
    struct cloned_body body = {0};
    for (uint32_t now = block->first_step; now < block->end_step; now = plan->steps.at[now].end) {
        uint32_t id = hlo->instruction_of.at[plan->steps.at[now].op];
        if (id != SNUG_NONE)
            PUSH(scratch, runs, id);
    }
    TRY(snug_hlo_clone_reruns(scratch, module, computation, (struct ids){runs.at, runs.count},
                              &body, err));
    if (computation->start) {
        put_slice(out, at, computation->start);
        put_fusions(out, module, &body);
        at = computation->start;
    }
    put_slice(out, at, computation->body.begin);
    FOR_EACH (const struct hlo_statement, statement, body.statements) {
        bool is_root = statement->id == computation->root && !statement->clone;
        snug_put(out, is_root && !computation->marks_root ? "\n  ROOT " : "\n  ");
        put_statement(out, module, &body, statement);
    }
    snug_put(out, "\n");
    return SNUG_OK;
}

static bool is_reordered(const snug_plan *plan, const snug_block *block)
{
    const snug_step *steps = plan->steps.at;
    for (uint32_t now = block->first_step; steps[now].end < block->end_step; now = steps[now].end)
        if (steps[steps[now].end].op <= steps[now].op)
            return true;
    return false;
}

snug_status snug_hlo_write(struct pool *scratch, const snug_model *model, const snug_plan *plan,
                           struct out *out, snug_error *err)
{
    const struct hlo *hlo = model->details;
    const struct module *module = &hlo->module;
    const snug_block **block_of;
    TRY(find_blocks(scratch, model, plan, &block_of));
    for (size_t i = 0; i < module->computations.count; i++)
        if (block_of[i] && module->computations.at[i].is_inline && is_reordered(plan, block_of[i]))
            return BAD_INPUT(err, "a computation that is written inline cannot be given a new "
                                  "order: name it, or use --keep-order");
    const char *at = put_header(out, module);
    for (size_t i = 0; i < module->computations.count; i++) {
        const struct computation *computation = &module->computations.at[i];
        if (!block_of[i] || !is_reordered(plan, block_of[i]))
            continue;
        TRY(put_computation(scratch, hlo, computation, plan, block_of[i], at, out, err));
        at = computation->body.end;
    }
    put_slice(out, at, module->text.end);
    return SNUG_OK;
}
