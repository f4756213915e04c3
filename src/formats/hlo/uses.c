#include "formats/hlo/uses.h"

#include "formats/hlo/gpu.h"
#include "formats/hlo/opcodes.h"

/* A bitcast-convert to another width adds or drops a dimension. */
static bool is_elementwise(const struct module *module, const struct instruction *instruction)
{
    return snug_hlo_traits(instruction->opcode) & ELEMENTWISE &&
           !(is_op(instruction, "bitcast-convert") && instruction->operands.count &&
             instruction->shape->rank != operand_of(module, instruction, 0)->shape->rank);
}

snug_status snug_hlo_list_uses(struct pool *pool, const struct module *module, struct uses *uses)
{
    size_t count = module->instructions.count;
    link_vec links = {0};
    uses->module = module;
    uses->is_for_gpu = snug_hlo_is_for_gpu(module);
    NEW(pool, uses->reached, count);
    NEW(pool, uses->is_reached, count);
    NEW(pool, uses->is_used_elementwise, count);
    memset(uses->is_used_elementwise, true, count);
    /* With a single output, XLA computes one element at a time, so inner layouts do not matter. */
    bool *has_one_output; /* For each instruction: its computation returns one array. */
    NEW(pool, has_one_output, count);
    FOR_EACH (const struct computation, computation, module->computations)
        for (size_t i = 0; i < computation->instructions.count; i++)
            has_one_output[computation->instructions.at[i]] =
                instruction_at(module, computation->root)->shape->type;
    for (uint32_t id = (uint32_t)count; id-- > 0;) {
        const struct instruction *user = instruction_at(module, id);
        bool is_plain_copy =
            is_op(user, "copy") && user->shape->type &&
            (has_one_output[id] ||
             user->shape->signature == operand_of(module, user, 0)->shape->signature);
        bool passes = uses->is_used_elementwise[id] &&
                      (is_op(user, "tuple") || is_plain_copy || is_elementwise(module, user));
        for (size_t i = 0; i < user->operands.count; i++) {
            uses->is_used_elementwise[user->operands.at[i]] &= passes;
            PUSH(pool, links, (struct link){user->operands.at[i], id});
        }
    }
    return snug_group_links(pool, pool, &links, count, &uses->users);
}

struct position snug_hlo_trace_back(const struct module *module, struct position at)
{
    for (;;) {
        const struct instruction *instruction = instruction_at(module, at.instruction);
        size_t operand = 0;
        if (is_op(instruction, "tuple") && at.node) {
            for (at.node--;
                 operand + 1 < instruction->operands.count &&
                 at.node >= operand_of(module, instruction, (size_t)operand)->shape->nodes;
                 operand++)
                at.node -= operand_of(module, instruction, (size_t)operand)->shape->nodes;
        } else if (is_op(instruction, "get-tuple-element")) {
            at.node += element_node(operand_of(module, instruction, 0)->shape, instruction->number);
        } else if (!is_op(instruction, "bitcast")) {
            return at;
        }
        at.instruction = instruction->operands.at[operand];
    }
}

static bool reads_only_its_update(const struct module *module, const struct instruction *reader,
                                  const struct instruction *update)
{
    if (!is_op(reader, "dynamic-slice") || !is_op(update, "dynamic-update-slice") ||
        reader->operands.count + 1 != update->operands.count ||
        reader->shape->signature != operand_of(module, update, 1)->shape->signature)
        return false;
    for (size_t i = 1; i < reader->operands.count; i++)
        if (reader->operands.at[i] != update->operands.at[i + 1])
            return false;
    return true;
}

/* A walk through a fusion, starting from an array that it updates in place. */
struct update_walk {
    const struct uses *uses;
    uint32_t update;
    unsigned budget; /* Bounds the work and the recursion; when it runs out, the answer is no. */
};

static bool is_row_major(const struct shape *shape)
{
    if (!shape->type || shape->order == NO_ORDER)
        return false;
    for (uint32_t i = 0, least = 0; i < shape->rank; i++) {
        uint32_t axis = shape->order >> 4 * i & 15;
        if (shape->dimensions[axis] != 1 && axis < least)
            return false;
        least = shape->dimensions[axis] != 1 ? axis : least;
    }
    return true;
}

/* Elements stay in place along a path whose steps all keep logical indices, or all keep addresses.
 * A path that mixes the two may transpose. */
enum {
    KEEPS_INDICES = 1,
    KEEPS_ADDRESSES = 2,
    KEEPS_BOTH = KEEPS_INDICES | KEEPS_ADDRESSES
};

static unsigned kept_by(const struct module *module, const struct instruction *user,
                        const struct shape *read)
{
    bool are_plain = is_row_major(read) && is_row_major(user->shape);
    if (snug_hlo_element_count(user->shape) == 1)
        return KEEPS_BOTH;
    if (is_op(user, "bitcast"))
        return are_plain ? KEEPS_BOTH : KEEPS_ADDRESSES;
    if (is_op(user, "reshape"))
        return are_plain ? KEEPS_BOTH : KEEPS_INDICES;
    if (is_op(user, "copy") || is_elementwise(module, user))
        return are_plain || read->order == user->shape->order ? KEEPS_BOTH : KEEPS_INDICES;
    return 0;
}

/* Whether each element goes only into the element of the update at its own index. */
static bool stays_at_its_index(struct update_walk *walk, uint32_t id, unsigned kept)
{
    const struct module *module = walk->uses->module;
    struct ids users = walk->uses->users[id];
    for (size_t i = 0; i < users.count; i++) {
        const struct instruction *user = instruction_at(module, users.at[i]);
        unsigned still_kept = kept & kept_by(module, user, instruction_at(module, id)->shape);
        if (users.at[i] == walk->update)
            continue;
        if (!still_kept || !walk->budget)
            return false;
        walk->budget--;
        if (!stays_at_its_index(walk, users.at[i], still_kept))
            return false;
    }
    return true;
}

static bool is_safe_reader(struct update_walk *walk, uint32_t id, uint32_t array)
{
    const struct module *module = walk->uses->module;
    const struct instruction *reader = instruction_at(module, id),
                             *update = instruction_at(module, walk->update);
    if (id != walk->update)
        return reads_only_its_update(module, reader, update) &&
               reader->operands.at[0] == update->operands.at[0] &&
               stays_at_its_index(walk, id, KEEPS_BOTH);
    size_t updated = update->shape->type ? 1 : update->shape->rank;
    for (size_t i = updated; is_op(update, "scatter") && i < update->operands.count; i++)
        if (update->operands.at[i] == array)
            return false;
    return true;
}

/* A fusion computes each element as it writes it, so the only other safe reader of the array that
 * it updates is one of the very element that is being replaced. Looks through bitcasts and
 * get-tuple-element. */
static bool has_only_safe_readers(struct update_walk *walk, struct position array)
{
    const struct module *module = walk->uses->module;
    const struct shape *shape = instruction_at(module, array.instruction)->shape;
    struct ids users = walk->uses->users[array.instruction];
    for (size_t i = 0; i < users.count; i++) {
        const struct instruction *reader = instruction_at(module, users.at[i]);
        struct position next = {users.at[i], array.node};
        if (is_op(reader, "get-tuple-element")) {
            next.node -= element_node(shape, reader->number);
            if (next.node >= reader->shape->nodes)
                continue;
        } else if (!is_op(reader, "bitcast")) {
            if (!is_safe_reader(walk, users.at[i], array.instruction))
                return false;
            continue;
        }
        if (!walk->budget)
            return false;
        walk->budget--;
        if (!has_only_safe_readers(walk, next))
            return false;
    }
    return true;
}

/* Any other user of the update is fused with it, and so would read the old array as well. */
static bool is_only_returned(const struct uses *uses, uint32_t id)
{
    for (; uses->users[id].count == 1; id = uses->users[id].at[0]) {
        const struct instruction *user = instruction_at(uses->module, uses->users[id].at[0]);
        if (!is_op(user, "bitcast"))
            return is_op(user, "tuple") || is_op(user, "get-tuple-element");
    }
    return !uses->users[id].count;
}

bool snug_hlo_is_safe_in_place(const struct uses *uses, struct position array, uint32_t update)
{
    struct update_walk walk = {uses, update, 1000};
    return has_only_safe_readers(&walk, array) &&
           (!instruction_at(uses->module, update)->shape->type || is_only_returned(uses, update));
}
