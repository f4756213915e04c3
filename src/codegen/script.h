/* A program with its plan: a flat list of statements in which every operand has its address. The C
 * file spells it out, and the library can run it. */
#ifndef SNUG_CODEGEN_SCRIPT_H
#define SNUG_CODEGEN_SCRIPT_H

#include "codegen/program.h"
#include "ir/plan/plan.h"

enum space {
    SPACE_NONE,
    SPACE_ARENA,
    SPACE_STATE,
    SPACE_FLASH
};

struct address {
    enum space space;
    uint32_t array; /* In flash. */
    uint64_t offset;
    int32_t bytes;
};

enum statement_kind {
    STATEMENT_CALL,   /* Its addresses are the kernel's operands. */
    STATEMENT_CUSTOM, /* The operator's inputs, and then its outputs. */
    STATEMENT_COPY,   /* From the first to the second. */
    STATEMENT_IF,     /* The byte is not 0. */
    STATEMENT_ONCE,   /* The byte is 0, and is then set. */
    STATEMENT_ELSE,
    STATEMENT_END_IF,
    STATEMENT_LOOP,
    STATEMENT_BREAK, /* If the byte is 0. */
    STATEMENT_END_LOOP
};

struct statement {
    enum statement_kind kind;
    uint32_t op;
    const struct kernel_call *call;
    const struct address *addresses;
    size_t jump; /* The statement after which it goes on, if it does not fall through. */
};

struct script {
    struct program program; /* A copy, whose arrays also have the constants that are passed. */
    VEC(struct statement) statements;
    const struct address *inputs, *outputs;
    size_t input_count, output_count;
    uint64_t arena_bytes;
    bool *is_array_used;
};

snug_status snug_make_script(struct pool *pool, const struct program *program,
                             const snug_plan *plan, struct script *script);

/* What the generated functions do. The script has no custom operator. False if its loops take more
 * than a million turns. */
void snug_reset_state(const struct program *program, uint8_t *state);
bool snug_run_script(const struct script *script, uint8_t *arena, uint8_t *state);
void *snug_pointer_to(const struct script *script, struct address address, uint8_t *arena,
                      uint8_t *state);

/* Never 0, so that it can be declared as an array. */
static inline uint64_t compiled_arena_bytes(const snug_plan *plan)
{
    return round_up(MAX(plan->info.needed, 1), 4);
}

static inline int32_t row_count_of(const struct argument *argument)
{
    int32_t bytes = argument->value->bytes - argument->first_byte;
    return argument->row_bytes > 0 ? MAX((bytes + argument->row_bytes - 1) / argument->row_bytes, 1)
                                   : 1;
}

#endif
