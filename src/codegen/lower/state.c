/* Copies, variables, control flow and custom operators. The last two call no kernel. */
#include "codegen/kernels/copy_rows.h"
#include "codegen/lower/feed.h"
#include "codegen/lowering.h"

DEFINE_KERNEL(copy_rows, 2);

snug_status snug_lower_copy(struct lowering *it, const struct value *from, const struct value *to)
{
    struct copy_rows *p;
    int32_t row_bytes = snug_row_length(to) * MAX(to->width, 1);
    if (from->type == ELEMENT_ABSENT || to->type == ELEMENT_INT4)
        return snug_refuse_types(it);
    REQUIRE(it, from->bytes == to->bytes, "it copies %" PRId32 " bytes to a tensor of %" PRId32,
            from->bytes, to->bytes);
    CALL(it, p, copy_rows, to->bytes / row_bytes);
    SET(it, p->bytes, row_bytes);
    TRY(snug_count(it, "copied run", (double)to->bytes / row_bytes));
    TRY(snug_count(it, "copied byte", to->bytes));
    TRY(snug_pass_along(it, from, row_bytes));
    return snug_pass_along(it, to, row_bytes);
}

static snug_status lower_reshape(struct lowering *it)
{
    TRY(snug_lower_copy(it, input_at(it, 0), output_at(it, 0)));
    return snug_allow_view(it, 0, 0, 0);
}

/* A variable takes its size from the first operator that uses it. */
static snug_status find_variable(struct lowering *it, const struct value *like,
                                 struct value **variable)
{
    struct program *program = it->program;
    size_t number = (size_t)snug_setting(it, "variable");
    REQUIRE(it, number, "its variable is known only at run time");
    while (program->variables.count <= number)
        PUSH(it->pool, program->variables, NULL);
    if (!program->variables.at[number]) {
        TRY(snug_add_value(program, like->bytes, variable));
        (*variable)->reset_byte = (uint8_t)like->zero_point;
        snug_place_in_state(program, program->variables.at[number] = *variable);
    }
    *variable = program->variables.at[number];
    it->lowered->has_effects = true;
    return SNUG_OK;
}

static snug_status lower_read(struct lowering *it)
{
    struct value *variable;
    TRY(find_variable(it, output_at(it, 0), &variable));
    return snug_lower_copy(it, variable, output_at(it, 0));
}

static snug_status lower_assignment(struct lowering *it)
{
    struct value *variable;
    TRY(find_variable(it, input_at(it, 1), &variable));
    return snug_lower_copy(it, input_at(it, 1), variable);
}

static snug_status lower_nothing(struct lowering *it)
{
    (void)it;
    return SNUG_OK;
}

static snug_status lower_call_once(struct lowering *it)
{
    struct value *flag;
    TRY(snug_add_value(it->program, 1, &flag));
    snug_place_in_state(it->program, flag);
    it->lowered->once = flag;
    return SNUG_OK;
}

static snug_status lower_branch(struct lowering *it)
{
    REQUIRE(it, input_at(it, 0)->bytes == 1 && it->op->regions.count == 2,
            "its condition is not one bool");
    return SNUG_OK;
}

static snug_status lower_loop(struct lowering *it)
{
    const struct region *condition = &it->program->graph->regions.at[it->op->regions.at[0]];
    REQUIRE(it, snug_value_in(it, condition->outputs, 0)->bytes == 1,
            "its condition is not one bool");
    return SNUG_OK;
}

static snug_status lower_custom(struct lowering *it)
{
    it->lowered->is_custom = true;
    return SNUG_OK;
}

const struct lowering_rule snug_state_lowerings[] = {{"assign_variable", lower_assignment},
                                                     {"call_once", lower_call_once},
                                                     {"custom", lower_custom},
                                                     {"feed", snug_lower_feed},
                                                     {"if", lower_branch},
                                                     {"nothing", lower_nothing},
                                                     {"read_variable", lower_read},
                                                     {"reshape", lower_reshape},
                                                     {"var_handle", lower_nothing},
                                                     {"while", lower_loop},
                                                     {0}};
