/* The constants that a plan for a target may fetch ahead into a faster memory. */
#include "codegen/program.h"

enum {
    LEAST_MOVED_BYTES = 64 /* Fewer take less time to read than a copy takes to start. */
};

static snug_status offer_array(struct program *program, struct lowered *lowered,
                               struct parameter *field, struct value **offered)
{
    const struct array *array = &program->arrays.at[field->array];
    size_t bytes = array->count * snug_element_width(array->type);
    if (bytes < LEAST_MOVED_BYTES || bytes > MAX_VALUE_BYTES)
        return SNUG_OK;
    if (!*offered) {
        TRY(snug_add_value(program, (int32_t)bytes, offered));
        (*offered)->data = array->data;
        (*offered)->is_movable = true;
        (*offered)->array = field->array;
    }
    field->movable = *offered;
    FOR_EACH (const uint32_t, known, lowered->movable)
        if (*known == (*offered)->id)
            return SNUG_OK;
    PUSH(program->pool, lowered->movable, (*offered)->id);
    return SNUG_OK;
}

snug_status snug_offer_constants(struct program *program, bool are_slow)
{
    struct value **offered;
    program->has_banks = true;
    NEW(program->pool, offered, program->arrays.count);
    FOR_EACH_OF (struct lowered, lowered, program->ops, are_slow ? program->graph->ops.count : 0) {
        FOR_EACH (struct kernel_call, call, lowered->calls) {
            FOR_EACH_OF (const struct argument, argument, call->arguments, call->argument_count)
                if (argument->value->data && argument->value->bytes >= LEAST_MOVED_BYTES)
                    program->values.at[argument->value->id]->is_movable = true;
            FOR_EACH (struct parameter, field, call->fields)
                if (field->array != SNUG_NONE)
                    TRY(offer_array(program, lowered, field, &offered[field->array]));
        }
    }
    return SNUG_OK;
}
