/* A reader takes the latest clone of each operand. Instructions that only forward a buffer are
 * cloned when they are next read, if that buffer has been made again. */
#include "formats/hlo/clones.h"
#include "formats/hlo/opcodes.h"

struct cloner {
    struct pool *pool;
    const struct module *module;
    struct cloned_body *body;
    struct latest {
        uint32_t clone;
        uint32_t made_at, checked_at; /* 1 + the number of clones at that time; 0 if never. */
    } * latest;                       /* For each instruction from `first` on. */
    uint32_t first, clones;
    id_vec stack;
    snug_error *err;
};

static bool forwards(const struct instruction *instruction)
{
    return is_op(instruction, "get-tuple-element") || is_op(instruction, "tuple") ||
           (snug_hlo_traits(instruction->opcode) & (FORWARDS | EFFECTS)) == FORWARDS;
}

static uint32_t source_of(const struct cloner *cloner, uint32_t id, size_t operand)
{
    const struct module *module = cloner->module;
    const struct instruction *given = operand_of(module, instruction_at(module, id), operand);
    return (uint32_t)(outermost_tuple(module, given) - module->instructions.at);
}

static struct latest *latest_of(const struct cloner *cloner, uint32_t id)
{
    return &cloner->latest[id - cloner->first];
}

static snug_status refuse(const struct cloner *cloner, uint32_t id, const char *cause)
{
    const struct instruction *instruction = instruction_at(cloner->module, id);
    return BAD_TEXT(&cloner->module->text, instruction->place, cloner->err,
                    "a rerun cannot be written for '%.200s', as %s: write .json", instruction->name,
                    cause);
}

static snug_status check_fusion(const struct cloner *cloner, uint32_t id)
{
    const struct module *module = cloner->module;
    const struct computation *fused = fused_computation(module, instruction_at(module, id));
    struct slice calls = snug_hlo_attribute(instruction_at(module, id)->attributes, "calls");
    if (fused && (fused->is_inline || !calls.begin))
        return refuse(cloner, id, "its computation has no name after 'calls='");
    for (size_t i = 0; fused && i < fused->instructions.count; i++)
        if (is_op(instruction_at(module, fused->instructions.at[i]), "fusion"))
            return refuse(cloner, id, "it holds another fusion");
    return SNUG_OK;
}

static snug_status add_statement(struct cloner *cloner, uint32_t id)
{
    struct cloned_body *body = cloner->body;
    struct latest *own = latest_of(cloner, id);
    bool is_changed = own->made_at, has_inline = false;
    own->clone = own->made_at ? ++cloner->clones : 0;
    own->made_at = own->checked_at = cloner->clones + 1;
    PUSH(cloner->pool, body->statements,
         (struct hlo_statement){id, own->clone, (uint32_t)body->clone_of.count});
    for (size_t i = 0; i < instruction_at(cloner->module, id)->operands.count; i++) {
        uint32_t source = source_of(cloner, id, i);
        PUSH(cloner->pool, body->clone_of, latest_of(cloner, source)->clone);
        is_changed |= latest_of(cloner, source)->clone != 0;
        has_inline |= !instruction_at(cloner->module, source)->statement.begin;
    }
    if (is_changed && has_inline)
        return refuse(cloner, id, "an operand has no name");
    return own->clone ? check_fusion(cloner, id) : SNUG_OK;
}

/* Clones the stale forwarding instructions that lead to `top`. It does not recurse, since a chain
 * of bitcasts may be as long as the module. */
static snug_status refresh(struct cloner *cloner, uint32_t top, uint32_t since)
{
    PUSH(cloner->pool, cloner->stack, top);
    while (cloner->stack.count) {
        size_t depth = cloner->stack.count;
        uint32_t id = cloner->stack.at[depth - 1];
        const struct instruction *instruction = instruction_at(cloner->module, id);
        struct latest *own = latest_of(cloner, id);
        bool is_stale = false,
             is_due = forwards(instruction) && own->made_at && own->checked_at < since;
        for (size_t i = 0; is_due && i < instruction->operands.count; i++) {
            uint32_t source = source_of(cloner, id, i);
            const struct latest *other = latest_of(cloner, source);
            if (forwards(instruction_at(cloner->module, source)) && other->made_at &&
                other->checked_at < since)
                PUSH(cloner->pool, cloner->stack, source);
            is_stale |= other->made_at > own->made_at;
        }
        if (cloner->stack.count > depth)
            continue;
        cloner->stack.count--;
        if (is_stale)
            TRY(add_statement(cloner, id));
        own->checked_at = MAX(own->checked_at, since);
    }
    return SNUG_OK;
}

/* The suffix must be new, as the module may already have clones from an earlier run. */
static snug_status choose_suffix(struct pool *pool, const struct module *module,
                                 const char **suffix)
{
    *suffix = ".rerun";
    for (unsigned round = 2; strstr(module->text.begin, *suffix); round++)
        NEED(*suffix = snug_format(pool, ".rerun%u_", round));
    return SNUG_OK;
}

snug_status snug_hlo_clone_reruns(struct pool *pool, const struct module *module,
                                  const struct computation *computation, struct ids runs,
                                  struct cloned_body *body, snug_error *err)
{
    struct ids own = computation->instructions;
    struct cloner cloner = {
        .pool = pool, .module = module, .body = body, .first = own.at[0], .err = err};
    uint32_t since = 1; /* Forwarders that were checked before this may be stale. */
    NEW(pool, cloner.latest, own.at[own.count - 1] - cloner.first + 1);
    for (size_t i = 0; i < runs.count; i++) {
        const struct instruction *instruction = instruction_at(module, runs.at[i]);
        bool has_run = latest_of(&cloner, runs.at[i])->made_at;
        if (has_run && !instruction->statement.begin && !instruction->is_shorthand)
            return refuse(&cloner, runs.at[i], "it has no name");
        if (!instruction->statement.begin) {
            latest_of(&cloner, runs.at[i])->made_at = 1;
            continue;
        }
        if (has_run && (forwards(instruction) || is_op(instruction, "parameter")))
            continue;
        for (size_t j = 0; j < instruction->operands.count; j++)
            TRY(refresh(&cloner, source_of(&cloner, runs.at[i], j), since));
        TRY(add_statement(&cloner, runs.at[i]));
        since = has_run ? cloner.clones + 1 : since;
    }
    return cloner.clones ? choose_suffix(pool, module, &body->suffix) : SNUG_OK;
}
