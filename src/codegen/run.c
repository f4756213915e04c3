/* Runs a script in this process, with the kernels that the C file gets. */
#include "codegen/script.h"

enum {
    MOST_TURNS = 1000000
};

void snug_reset_state(const struct program *program, uint8_t *state)
{
    memset(state, 0, program->state_bytes);
    FOR_EACH (struct value *const, value, program->values)
        if ((*value)->is_state)
            memset(state + (*value)->state_offset, (*value)->reset_byte, (size_t)(*value)->bytes);
}

void *snug_pointer_to(const struct script *script, struct address address, uint8_t *arena,
                      uint8_t *state)
{
    if (address.space == SPACE_FLASH)
        return (uint8_t *)script->program.arrays.at[address.array].data + address.offset;
    return address.space == SPACE_NONE
               ? NULL
               : (address.space == SPACE_ARENA ? arena : state) + address.offset;
}

static void run_call(const struct script *script, const struct statement *statement, uint8_t *arena,
                     uint8_t *state)
{
    const struct kernel_call *call = statement->call;
    struct rows operands[MAX_KERNEL_OPERANDS];
    for (size_t i = 0; i < call->argument_count; i++)
        operands[i] = ROWS(snug_pointer_to(script, statement->addresses[i], arena, state),
                              call->arguments[i].row_bytes, row_count_of(&call->arguments[i]));
    call->kernel->run(call->parameters, operands, 0, call->rows);
}

bool snug_run_script(const struct script *script, uint8_t *arena, uint8_t *state)
{
    size_t turns = 0;
    for (size_t next = 0; next < script->statements.count && turns < MOST_TURNS; next++) {
        const struct statement *statement = &script->statements.at[next];
        uint8_t *first = statement->addresses
                             ? snug_pointer_to(script, *statement->addresses, arena, state)
                             : NULL;
        enum statement_kind kind = statement->kind;
        if (kind == STATEMENT_CALL)
            run_call(script, statement, arena, state);
        else if (first && kind == STATEMENT_COPY)
            memmove(snug_pointer_to(script, statement->addresses[1], arena, state), first,
                    (size_t)statement->addresses[1].bytes);
        else if (first && kind == STATEMENT_ONCE && !*first)
            *first = 1;
        else if (kind == STATEMENT_ONCE || kind == STATEMENT_ELSE || kind == STATEMENT_END_LOOP ||
                 (first && !*first && (kind == STATEMENT_IF || kind == STATEMENT_BREAK)))
            next = statement->jump;
        turns += kind == STATEMENT_END_LOOP;
    }
    return turns < MOST_TURNS;
}
