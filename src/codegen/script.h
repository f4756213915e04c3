/* A program with its plan: a flat list of statements in which every operand has its address. The C
 * file spells it out, and the library can run it. */
#ifndef SNUG_CODEGEN_SCRIPT_H
#define SNUG_CODEGEN_SCRIPT_H

#include "codegen/kernels/row_reader.h"
#include "codegen/rows/place.h"
#include "ir/plan/plan.h"

enum space {
    SPACE_NONE,
    SPACE_ARENA,
    SPACE_STATE,
    SPACE_FLASH,
    SPACE_READER /* The function that feeds rows. */
};

struct address {
    enum space space;
    uint32_t array; /* In flash. */
    uint32_t bank;  /* In the arena. */
    int32_t bytes;
    uint64_t offset; /* From the start of all the arena, whatever the bank. */
    /* If its rows have slots, which are the array. The offset is then their unit. */
    const uint16_t *slots;
};

enum statement_kind {
    STATEMENT_CALL,   /* Its addresses are the kernel's operands. */
    STATEMENT_CUSTOM, /* The operator's inputs, and then its outputs. */
    STATEMENT_COPY,   /* From the first to the second. */
    STATEMENT_START,  /* The same, by the user's copy engine. */
    STATEMENT_WAIT,   /* For the copy to this address. */
    STATEMENT_IF,     /* The byte is not 0. */
    STATEMENT_ONCE,   /* The byte is 0, and is then set. */
    STATEMENT_ELSE,
    STATEMENT_END_IF,
    STATEMENT_LOOP,
    STATEMENT_BREAK, /* If the byte is 0. */
    STATEMENT_END_LOOP,
    STATEMENT_TURNS, /* A loop over rows. The calls in it have their stages. */
    STATEMENT_END_TURNS
};

struct statement {
    enum statement_kind kind;
    uint32_t op;
    const struct kernel_call *call;
    const struct address *addresses;
    /* One for each field of the call's parameters, if any of their arrays was prefetched. */
    const struct address *fields;
    const struct row_stage *stage;
    const struct row_loop *loop; /* That it starts, or lies in. */
    const snug_step *step;       /* Of a loop over rows. */
    size_t jump; /* The statement after which it goes on, if it does not fall through. */
};

/* One memory's part of the arena. */
struct bank {
    const char *name;
    uint64_t base, bytes, alignment;
};

struct script {
    struct program program; /* A copy, whose arrays also have the constants that are passed. */
    VEC(struct statement) statements;
    const struct address *inputs, *outputs;
    size_t input_count, output_count;
    uint64_t arena_bytes;   /* Never 0, so that it can be declared as an array. */
    VEC(struct bank) banks; /* With a target: the memories that are written, home first. */
    bool *is_array_used;
};

static inline const struct lowered *lowered_of(const struct script *script,
                                               const struct statement *statement)
{
    return statement->stage ? statement->stage->lowered : &script->program.ops[statement->op];
}

snug_status snug_make_script(struct pool *pool, const struct program *program,
                             const snug_plan *plan, struct script *script, snug_error *err);

struct machine {
    uint8_t *arena, *state;
    struct row_reader reader;
};

/* These do in this process what the generated functions do, for a script with no custom operator. A
 * run returns false if its loops take more than a million turns. */
void snug_reset_state(const struct program *program, uint8_t *state);
bool snug_run_script(const struct script *script, struct machine *machine);
void *snug_pointer_to(const struct script *script, struct address address, struct machine *machine);

/* Replays each loop over rows in a simulated memory. SNUG_INTERNAL if a row would be lost. */
snug_status snug_check_loops(struct pool *pool, const struct script *script, const snug_plan *plan,
                             snug_error *err);

#endif
