/* Finds the axes of a fusion. Dimensions that some instruction splits together are joined into
 * classes. Each class that reaches the fusion's parameters or result is then tried as a split, and
 * so is each way for partial sums to enter. A trial succeeds if every instruction has a signature
 * for the layouts that it receives. */
#include "base/arith.h"
#include "formats/hlo/axes/axes.h"

/* Trials are bits: the labels, then partial sums in each of the first inputs alone, then in all. */
enum {
    FIRST_ALONE = LABEL_COUNT,
    ALL_TOGETHER = FIRST_ALONE + MAX_PASSAGES
};

struct dimension {
    uint32_t leader;
    char label; /* Of a leader. */
};

/* One node of an instruction's result. */
struct fused_array {
    uint32_t first_dimension, readers;
    uint32_t parameter; /* SNUG_NONE if it is none. */
    uint64_t partial;   /* The trials in which it is. */
    bool is_zero;
};

struct joiner {
    struct labeller *labeller;
    struct pool *pool;
    struct labels *ends;
    id_vec first_array; /* For each position. */
    VEC(struct fused_array) arrays;
    VEC(struct dimension) dimensions;
    id_vec operands; /* The arrays that the labels at hand stand on. */
    uint64_t failed;
    uint64_t adds_everywhere; /* The trials in which a marked input counts on every device. */
};

static struct dimension *leader_of(const struct joiner *joiner, size_t at)
{
    struct dimension *all = joiner->dimensions.at;
    while (all[at].leader != at)
        at = all[at].leader = all[all[at].leader].leader;
    return &all[at];
}

static struct dimension *class_of(const struct joiner *joiner, size_t operand, size_t axis)
{
    return leader_of(joiner,
                     joiner->arrays.at[joiner->operands.at[operand]].first_dimension + axis);
}

static uint64_t trial_of(char label)
{
    return label ? (uint64_t)1 << label_number(label) : 0;
}

static snug_status list_nodes(struct joiner *joiner, const struct instruction *instruction)
{
    for (uint32_t node = 0; node < instruction->shape->nodes; node++)
        PUSH(joiner->pool, joiner->operands, joiner->first_array.at[instruction->position] + node);
    return SNUG_OK;
}

static snug_status take_up(struct joiner *joiner, const struct instruction *instruction,
                           struct labels *labels)
{
    joiner->operands.count = 0;
    for (size_t i = 0; i < instruction->operands.count; i++)
        TRY(list_nodes(joiner, operand_of(joiner->labeller->module, instruction, i)));
    TRY(list_nodes(joiner, instruction));
    return snug_hlo_label(joiner->labeller, instruction, labels);
}

static bool is_zero(const struct joiner *joiner, const struct instruction *instruction)
{
    static const char ZERO[] = " constant(0)";
    struct slice text = instruction->statement;
    if (is_op(instruction, "broadcast") && instruction->operands.count)
        return joiner->arrays
            .at[joiner->first_array
                    .at[operand_of(joiner->labeller->module, instruction, 0)->position]]
            .is_zero;
    if (!is_op(instruction, "constant") || !text.begin)
        return false;
    const char *open = memchr(text.begin, '(', (size_t)(text.end - text.begin));
    return open && open - text.begin >= 9 && strncmp(open - 9, ZERO, sizeof ZERO - 1) == 0;
}

static snug_status add_arrays(struct joiner *joiner, const struct instruction *instruction)
{
    PUSH(joiner->pool, joiner->first_array, (uint32_t)joiner->arrays.count);
    FOR_EACH_OF (const struct shape, shape, instruction->shape, instruction->shape->nodes) {
        PUSH(joiner->pool, joiner->arrays,
             (struct fused_array){.first_dimension = (uint32_t)joiner->dimensions.count,
                                  .parameter = is_op(instruction, "parameter") ? instruction->number
                                                                               : SNUG_NONE,
                                  .is_zero = is_zero(joiner, instruction)});
        for (uint32_t i = 0; shape->type && i < shape->rank; i++)
            PUSH(joiner->pool, joiner->dimensions,
                 (struct dimension){(uint32_t)joiner->dimensions.count, 0});
    }
    return SNUG_OK;
}

/* An element of a tuple is the same array, if the text gives it the same rank. */
static bool gets_element(const struct module *module, const struct instruction *instruction)
{
    if (!is_op(instruction, "get-tuple-element") || !instruction->shape->type)
        return false;
    const struct shape *tuple = operand_of(module, instruction, 0)->shape;
    return tuple[element_node(tuple, instruction->number)].rank == instruction->shape->rank;
}

static snug_status join(struct joiner *joiner, const struct instruction *instruction)
{
    struct dimension *firsts[LABEL_COUNT + 1] = {0};
    struct labels labels;
    TRY(take_up(joiner, instruction, &labels));
    for (size_t i = 0; i < joiner->operands.count; i++) {
        joiner->arrays.at[joiner->operands.at[i]].readers += i < labels.in_count;
        for (size_t axis = 0; axis < labels.in[i].rank; axis++) {
            struct dimension *own = class_of(joiner, i, axis),
                             **first = &firsts[label_number(labels.in[i].at[axis])];
            if (*first && labels.in[i].at[axis])
                leader_of(joiner, (*first)->leader)->leader = own->leader;
            *first = own;
        }
    }
    return SNUG_OK;
}

/* The trials in which the instruction is split. Each must meet just one of its own labels. */
static uint64_t try_splits(struct joiner *joiner, const struct labels *labels)
{
    char met[LABEL_COUNT + 1] = {0};
    uint64_t split = 0;
    for (size_t i = 0; i < joiner->operands.count; i++) {
        for (size_t axis = 0; axis < labels->in[i].rank; axis++) {
            char label = class_of(joiner, i, axis)->label, own = labels->in[i].at[axis];
            if (!own || (split & trial_of(label) && met[label_number(label)] != own))
                joiner->failed |= trial_of(label);
            met[label_number(label)] = own;
            split |= trial_of(label);
            snug_limit_label(joiner->ends, label, labels->in[i].dims[axis]);
            if (label_number(own) < LABEL_COUNT && labels->limits[label_number(own)])
                snug_limit_label(joiner->ends, label, (int64_t)labels->limits[label_number(own)]);
        }
    }
    return split;
}

/* The trials in which partial sums come in. They must come in just the inputs of one passage. */
static uint64_t try_passages(struct joiner *joiner, const struct labels *labels)
{
    uint64_t entering = 0, passing = 0;
    unsigned passages = 0;
    for (size_t i = 0; i < labels->in_count; i++) {
        entering |= joiner->arrays.at[joiner->operands.at[i]].partial;
        passages |= 1U << labels->in[i].passage;
    }
    for (unsigned passage = 1; passage <= MAX_PASSAGES; passage++) {
        uint64_t fitting = passages >> passage & 1 ? entering : 0;
        for (size_t i = 0; fitting && i < labels->in_count; i++) {
            const struct fused_array *array = &joiner->arrays.at[joiner->operands.at[i]];
            if (labels->in[i].passage != passage)
                fitting &= ~array->partial;
            else if (!array->is_zero)
                fitting &= array->partial;
        }
        passing |= fitting;
    }
    joiner->failed |= entering & ~passing;
    return entering;
}

/* What must count on one device only has to be zero, or an input that is used for nothing else. */
static void try_addends(struct joiner *joiner, const struct labels *labels, uint64_t partial)
{
    for (size_t i = 0; i < labels->in_count; i++) {
        const struct fused_array *array = &joiner->arrays.at[joiner->operands.at[i]];
        if (!labels->in[i].is_marked || array->is_zero)
            continue;
        if (array->parameter < joiner->ends->in_count && array->readers == 1) {
            joiner->ends->in[array->parameter].is_marked = true;
            joiner->adds_everywhere |= ~partial;
        } else {
            joiner->failed |= partial;
        }
    }
}

static uint64_t splits_of(const struct joiner *joiner, size_t operand, size_t rank)
{
    uint64_t split = 0;
    for (size_t axis = 0; axis < rank; axis++)
        split |= trial_of(class_of(joiner, operand, axis)->label);
    return split;
}

static snug_status try_instruction(struct joiner *joiner, const struct instruction *instruction)
{
    struct labels labels;
    uint64_t partial = 0;
    TRY(take_up(joiner, instruction, &labels));
    uint64_t split = try_splits(joiner, &labels), entering = try_passages(joiner, &labels);
    joiner->failed |= split & entering;
    for (size_t i = labels.in_count; i < joiner->operands.count; i++) {
        if (labels.in[i].is_marked)
            continue;
        struct fused_array *array = &joiner->arrays.at[joiner->operands.at[i]];
        array->partial = entering | (split & ~splits_of(joiner, i, labels.in[i].rank));
        partial |= array->partial;
    }
    try_addends(joiner, &labels, partial);
    return SNUG_OK;
}

static bool is_flat_tuple(const struct instruction *root)
{
    return is_op(root, "tuple") && root->shape->nodes == root->operands.count + 1;
}

/* Lists the parameters and the result as the operands at hand. A result's table stands for itself.
 */
static snug_status list_ends(struct joiner *joiner, const struct computation *computation)
{
    const struct module *module = joiner->labeller->module;
    const struct instruction *root = instruction_at(module, computation->root);
    joiner->operands.count = 0;
    for (size_t i = 0; i < computation->parameters.count; i++)
        TRY(list_nodes(joiner, instruction_at(module, computation->parameters.at[i])));
    if (!is_flat_tuple(root))
        return list_nodes(joiner, root);
    PUSH(joiner->pool, joiner->operands, joiner->first_array.at[root->position]);
    for (size_t i = 0; i < root->operands.count; i++)
        TRY(list_nodes(joiner, operand_of(module, root, i)));
    return SNUG_OK;
}

static void start_trials(struct joiner *joiner)
{
    struct labels *ends = joiner->ends;
    for (size_t i = 0; i < joiner->operands.count; i++) {
        struct fused_array *array = &joiner->arrays.at[joiner->operands.at[i]];
        uint64_t seen = 0;
        for (size_t axis = 0; axis < ends->in[i].rank; axis++) {
            struct dimension *leader = class_of(joiner, i, axis);
            if (!leader->label && ends->in[i].dims[axis] > 1)
                leader->label = snug_new_label(ends);
            ends->in[i].at[axis] = leader->label;
            joiner->failed |= seen & trial_of(leader->label);
            seen |= trial_of(leader->label);
        }
        array->readers += i >= ends->in_count;
        if (i < ends->in_count)
            array->partial = (uint64_t)1 << ALL_TOGETHER |
                             (i < MAX_PASSAGES ? (uint64_t)1 << (FIRST_ALONE + i) : 0);
    }
}

/* Every array of the result must be split or partial. */
static void end_trials(struct joiner *joiner)
{
    struct labels *ends = joiner->ends;
    for (size_t i = ends->in_count; i < joiner->operands.count; i++) {
        uint64_t partial = joiner->arrays.at[joiner->operands.at[i]].partial;
        if (!ends->in[i].is_marked)
            joiner->failed |= ~(partial | splits_of(joiner, i, ends->in[i].rank)) |
                              (partial & joiner->adds_everywhere);
    }
    for (unsigned number = 0; number < ends->used; number++)
        if (joiner->failed >> number & 1)
            snug_drop_label(ends, label_letter(number));
    if (!(joiner->failed >> ALL_TOGETHER & 1))
        snug_pass_sums(ends, ends->in_count);
    for (size_t i = 0; joiner->failed >> ALL_TOGETHER & 1 && i < MIN(ends->in_count, MAX_PASSAGES);
         i++)
        if (!(joiner->failed >> (FIRST_ALONE + i) & 1))
            ends->in[i].passage = (uint8_t)(i + 1);
}

/* NULL if a parameter is a tuple. */
static snug_status open_ends(struct labeller *labeller, const struct computation *computation,
                             struct labels **ends)
{
    const struct module *module = labeller->module;
    const struct instruction *root = instruction_at(module, computation->root);
    for (size_t i = 0; i < computation->parameters.count; i++)
        if (!instruction_at(module, computation->parameters.at[i])->shape->type)
            return SNUG_OK;
    NEED(*ends = snug_alloc_small(labeller->pool, sizeof **ends));
    TRY(snug_open_labels(labeller->pool, computation->parameters.count, root->shape->nodes, *ends));
    for (size_t i = 0; i < computation->parameters.count; i++)
        (*ends)->in[i] = unlabelled(instruction_at(module, computation->parameters.at[i])->shape);
    for (uint32_t node = 0; node < root->shape->nodes; node++) {
        (*ends)->out[node] =
            unlabelled(node && is_flat_tuple(root) ? operand_of(module, root, node - 1)->shape
                                                   : root->shape + node);
        (*ends)->out[node].is_marked = !root->shape[node].type;
    }
    return SNUG_OK;
}

static bool computes(const struct module *module, const struct computation *computation,
                     uint32_t id)
{
    const struct instruction *instruction = instruction_at(module, id);
    return !is_op(instruction, "parameter") && !gets_element(module, instruction) &&
           !(id == computation->root && is_flat_tuple(instruction));
}

static snug_status label_fused(struct joiner *joiner, const struct computation *computation)
{
    const struct module *module = joiner->labeller->module;
    struct ids ids = computation->instructions;
    joiner->first_array.count = joiner->arrays.count = joiner->dimensions.count = 0;
    joiner->failed = joiner->adds_everywhere = 0;
    for (size_t i = 0; i < ids.count; i++) {
        const struct instruction *instruction = instruction_at(module, ids.at[i]);
        if (gets_element(module, instruction)) {
            const struct instruction *tuple = operand_of(module, instruction, 0);
            PUSH(joiner->pool, joiner->first_array,
                 joiner->first_array.at[tuple->position] +
                     element_node(tuple->shape, instruction->number));
        } else {
            TRY(add_arrays(joiner, instruction));
        }
        if (computes(module, computation, ids.at[i]))
            TRY(join(joiner, instruction));
    }
    TRY(list_ends(joiner, computation));
    start_trials(joiner);
    for (size_t i = 0; i < ids.count; i++)
        if (computes(module, computation, ids.at[i]))
            TRY(try_instruction(joiner, instruction_at(module, ids.at[i])));
    TRY(list_ends(joiner, computation));
    end_trials(joiner);
    return SNUG_OK;
}

/* A fusion inside another comes before it. */
snug_status snug_hlo_label_fusions(struct pool *pool, const struct module *module,
                                   struct labeller *labeller)
{
    struct joiner joiner = {.labeller = labeller, .pool = pool};
    *labeller = (struct labeller){.pool = pool, .module = module};
    NEED(labeller->fused = snug_alloc(pool, module->computations.count, sizeof(struct labels *)));
    for (uint32_t id = 0; id < module->instructions.count; id++) {
        const struct instruction *fusion = instruction_at(module, id);
        if (!is_op(fusion, "fusion") || labeller->fused[fusion->callees.at[0]])
            continue;
        const struct computation *computation = &module->computations.at[fusion->callees.at[0]];
        TRY(open_ends(labeller, computation, &labeller->fused[fusion->callees.at[0]]));
        joiner.ends = labeller->fused[fusion->callees.at[0]];
        if (joiner.ends)
            TRY(label_fused(&joiner, computation));
    }
    return SNUG_OK;
}
