/* Runs a script in this process, with the kernels that the C file gets. */
#include "codegen/kernels/turns.h"
#include "codegen/script.h"

enum {
    MOST_TURNS = 1000000
};

void snug_reset_state(const struct program *program, uint8_t *state)
{
    memset(state, 0, (size_t)program->state_bytes);
    FOR_EACH (struct value *const, value, program->values)
        if ((*value)->is_state)
            memset(state + (*value)->state_offset, (*value)->reset_byte, (size_t)(*value)->bytes);
    for (uint32_t i = 0; i < program->imported->weights.count; i++)
        reset_stored(&program->imported->weights.at[i].floats, state, i);
}

void *snug_pointer_to(const struct script *script, struct address address, struct machine *machine)
{
    if (address.space == SPACE_FLASH)
        return (uint8_t *)script->program.arrays.at[address.array].data + address.offset;
    if (address.space == SPACE_READER)
        return &machine->reader;
    return address.space == SPACE_NONE
               ? NULL
               : (address.space == SPACE_ARENA ? machine->arena : machine->state) + address.offset;
}

static void run_call(const struct script *script, const struct statement *statement,
                     struct machine *machine, int32_t first, int32_t end)
{
    const struct kernel_call *call = statement->call;
    struct rows operands[MAX_KERNEL_OPERANDS] = {0};
    for (size_t i = 0; statement->addresses && i < call->argument_count; i++) {
        struct address address = statement->addresses[i];
        operands[i] = address.slots ? SLOTS(machine->arena, (int32_t)address.offset, address.slots)
                                    : ROWS(snug_pointer_to(script, address, machine),
                                           call->arguments[i].row_bytes);
    }
    call->kernel->run(call->parameters, operands, first, end);
}

static void run_turns(const struct script *script, const struct statement *loop,
                      struct machine *machine)
{
    struct due_rows due;
    for (int32_t turn = 0; turn < loop->loop->turns; turn += loop->loop->batch)
        for (const struct statement *it = loop + 1; it->stage; it++)
            if (find_due(&due, turn, it->loop->batch, it->stage->delay, it->stage->period,
                         it->stage->rows))
                run_call(script, it, machine, due.first, due.end);
}

bool snug_run_script(const struct script *script, struct machine *machine)
{
    size_t turns = 0;
    for (size_t next = 0; next < script->statements.count && turns < MOST_TURNS; next++) {
        const struct statement *statement = &script->statements.at[next];
        uint8_t *first =
            statement->addresses ? snug_pointer_to(script, *statement->addresses, machine) : NULL;
        enum statement_kind kind = statement->kind;
        if (kind == STATEMENT_TURNS)
            run_turns(script, statement, machine);
        if (kind == STATEMENT_CALL)
            run_call(script, statement, machine, 0, statement->call->rows);
        else if (first && (kind == STATEMENT_COPY || kind == STATEMENT_START))
            memmove(snug_pointer_to(script, statement->addresses[1], machine), first,
                    (size_t)statement->addresses[1].bytes);
        else if (first && kind == STATEMENT_ONCE && !*first)
            *first = 1;
        else if (kind == STATEMENT_ONCE || kind == STATEMENT_ELSE || kind == STATEMENT_END_LOOP ||
                 kind == STATEMENT_TURNS ||
                 (first && !*first && (kind == STATEMENT_IF || kind == STATEMENT_BREAK)))
            next = statement->jump;
        turns += kind == STATEMENT_END_LOOP;
    }
    return turns < MOST_TURNS;
}
