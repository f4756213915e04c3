/* Finds the axes of a fusion. Dimensions that some instruction splits together are joined into
 * classes. Each class that reaches the fusion's parameters or result is then tried as a split, and
 * so is each way for partial sums to enter. A trial succeeds if every instruction has a signature
 * for the layouts that it receives. */
#include "base/arith.h"
#include "formats/hlo/axes/axes.h"

/* All trials run at once, each as one bit of a mask: a bit for each label, then one for partial
 * sums in each of the first inputs alone, then one for partial sums in all inputs. */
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
    uint32_t parameter; /* Its number if it is a parameter, or SNUG_NONE. */
    uint64_t partial;   /* The trials in which it is a partial sum. */
    bool is_zero;
};

struct fusion_tracer {
    struct labeller *labeller;
    struct pool *pool;
    struct labels *ends; /* The labels of the fusion's parameters and result. */
    id_vec first_array;  /* For each instruction. */
    VEC(struct fused_array) arrays;
    VEC(struct dimension) dimensions;
    id_vec operands; /* The arrays of the current instruction's operands and result. */
    uint64_t failed;
    uint64_t adds_everywhere; /* The trials in which every device adds an addend input. */
};

static struct dimension *leader_of(const struct fusion_tracer *tracer, size_t at)
{
    struct dimension *all = tracer->dimensions.at;
    while (all[at].leader != at)
        at = all[at].leader = all[all[at].leader].leader;
    return &all[at];
}

static struct dimension *class_of(const struct fusion_tracer *tracer, size_t operand, size_t axis)
{
    return leader_of(tracer,
                     tracer->arrays.at[tracer->operands.at[operand]].first_dimension + axis);
}

static uint64_t trial_of(char label)
{
    return label ? (uint64_t)1 << label_number(label) : 0;
}

static snug_status list_nodes(struct fusion_tracer *tracer, const struct instruction *instruction)
{
    for (uint32_t node = 0; node < instruction->shape->nodes; node++)
        PUSH(tracer->pool, tracer->operands, tracer->first_array.at[instruction->position] + node);
    return SNUG_OK;
}

static snug_status label_instruction(struct fusion_tracer *tracer,
                                     const struct instruction *instruction, struct labels *labels)
{
    tracer->operands.count = 0;
    for (size_t i = 0; i < instruction->operands.count; i++)
        TRY(list_nodes(tracer, operand_of(tracer->labeller->module, instruction, i)));
    TRY(list_nodes(tracer, instruction));
    return snug_hlo_label(tracer->labeller, instruction, labels);
}

static bool is_zero(const struct fusion_tracer *tracer, const struct instruction *instruction)
{
    static const char ZERO[] = " constant(0)";
    struct slice text = instruction->statement;
    if (is_op(instruction, "broadcast") && instruction->operands.count)
        return tracer->arrays
            .at[tracer->first_array
                    .at[operand_of(tracer->labeller->module, instruction, 0)->position]]
            .is_zero;
    if (!is_op(instruction, "constant") || !text.begin)
        return false;
    const char *open = memchr(text.begin, '(', (size_t)(text.end - text.begin));
    return open && open - text.begin >= 9 && strncmp(open - 9, ZERO, sizeof ZERO - 1) == 0;
}

static snug_status add_arrays(struct fusion_tracer *tracer, const struct instruction *instruction)
{
    PUSH(tracer->pool, tracer->first_array, (uint32_t)tracer->arrays.count);
    FOR_EACH_OF (const struct shape, shape, instruction->shape, instruction->shape->nodes) {
        PUSH(tracer->pool, tracer->arrays,
             (struct fused_array){.first_dimension = (uint32_t)tracer->dimensions.count,
                                  .parameter = is_op(instruction, "parameter") ? instruction->number
                                                                               : SNUG_NONE,
                                  .is_zero = is_zero(tracer, instruction)});
        for (uint32_t i = 0; shape->type && i < shape->rank; i++)
            PUSH(tracer->pool, tracer->dimensions,
                 (struct dimension){(uint32_t)tracer->dimensions.count, 0});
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

static snug_status join(struct fusion_tracer *tracer, const struct instruction *instruction)
{
    struct dimension *firsts[LABEL_COUNT + 1] = {0};
    struct labels labels;
    TRY(label_instruction(tracer, instruction, &labels));
    for (size_t i = 0; i < tracer->operands.count; i++) {
        tracer->arrays.at[tracer->operands.at[i]].readers += i < labels.in_count;
        for (size_t axis = 0; axis < labels.in[i].rank; axis++) {
            struct dimension *own = class_of(tracer, i, axis),
                             **first = &firsts[label_number(labels.in[i].at[axis])];
            if (*first && labels.in[i].at[axis])
                leader_of(tracer, (*first)->leader)->leader = own->leader;
            *first = own;
        }
    }
    return SNUG_OK;
}

/* The trials in which the instruction is split. Each must meet just one of its own labels. */
static uint64_t try_splits(struct fusion_tracer *tracer, const struct labels *labels)
{
    char met[LABEL_COUNT + 1] = {0};
    uint64_t split = 0;
    for (size_t i = 0; i < tracer->operands.count; i++) {
        for (size_t axis = 0; axis < labels->in[i].rank; axis++) {
            char label = class_of(tracer, i, axis)->label, own = labels->in[i].at[axis];
            if (!own || (split & trial_of(label) && met[label_number(label)] != own))
                tracer->failed |= trial_of(label);
            met[label_number(label)] = own;
            split |= trial_of(label);
            snug_limit_label(tracer->ends, label, labels->in[i].dims[axis]);
            if (label_number(own) < LABEL_COUNT && labels->limits[label_number(own)])
                snug_limit_label(tracer->ends, label, (int64_t)labels->limits[label_number(own)]);
        }
    }
    return split;
}

/* The trials in which an input is a partial sum. The partial inputs must be exactly one group of
 * those that pass sums together (`passage` in ops/labels.h). */
static uint64_t try_passages(struct fusion_tracer *tracer, const struct labels *labels)
{
    uint64_t entering = 0, passing = 0;
    unsigned passages = 0;
    for (size_t i = 0; i < labels->in_count; i++) {
        entering |= tracer->arrays.at[tracer->operands.at[i]].partial;
        passages |= 1U << labels->in[i].passage;
    }
    for (unsigned passage = 1; passage <= MAX_PASSAGES; passage++) {
        uint64_t fitting = passages >> passage & 1 ? entering : 0;
        for (size_t i = 0; fitting && i < labels->in_count; i++) {
            const struct fused_array *array = &tracer->arrays.at[tracer->operands.at[i]];
            if (labels->in[i].passage != passage)
                fitting &= ~array->partial;
            else if (!array->is_zero)
                fitting &= array->partial;
        }
        passing |= fitting;
    }
    tracer->failed |= entering & ~passing;
    return entering;
}

/* An addend to a partial sum, such as a reduction's initial value, must be added on one device
 * only. So it has to be zero, or a parameter with no other use. */
static void try_addends(struct fusion_tracer *tracer, const struct labels *labels, uint64_t partial)
{
    for (size_t i = 0; i < labels->in_count; i++) {
        const struct fused_array *array = &tracer->arrays.at[tracer->operands.at[i]];
        if (!labels->in[i].is_marked || array->is_zero)
            continue;
        if (array->parameter < tracer->ends->in_count && array->readers == 1) {
            tracer->ends->in[array->parameter].is_marked = true;
            tracer->adds_everywhere |= ~partial;
        } else {
            tracer->failed |= partial;
        }
    }
}

static uint64_t splits_of(const struct fusion_tracer *tracer, size_t operand, size_t rank)
{
    uint64_t split = 0;
    for (size_t axis = 0; axis < rank; axis++)
        split |= trial_of(class_of(tracer, operand, axis)->label);
    return split;
}

static snug_status try_instruction(struct fusion_tracer *tracer,
                                   const struct instruction *instruction)
{
    struct labels labels;
    uint64_t partial = 0;
    TRY(label_instruction(tracer, instruction, &labels));
    uint64_t split = try_splits(tracer, &labels), entering = try_passages(tracer, &labels);
    tracer->failed |= split & entering;
    for (size_t i = labels.in_count; i < tracer->operands.count; i++) {
        if (labels.in[i].is_marked)
            continue;
        struct fused_array *array = &tracer->arrays.at[tracer->operands.at[i]];
        array->partial = entering | (split & ~splits_of(tracer, i, labels.in[i].rank));
        partial |= array->partial;
    }
    try_addends(tracer, &labels, partial);
    return SNUG_OK;
}

static bool is_flat_tuple(const struct instruction *root)
{
    return is_op(root, "tuple") && root->shape->nodes == root->operands.count + 1;
}

/* Makes the fusion's parameters and result the current operands. */
static snug_status list_ends(struct fusion_tracer *tracer, const struct computation *computation)
{
    const struct module *module = tracer->labeller->module;
    const struct instruction *root = instruction_at(module, computation->root);
    tracer->operands.count = 0;
    for (size_t i = 0; i < computation->parameters.count; i++)
        TRY(list_nodes(tracer, instruction_at(module, computation->parameters.at[i])));
    if (!is_flat_tuple(root))
        return list_nodes(tracer, root);
    PUSH(tracer->pool, tracer->operands, tracer->first_array.at[root->position]);
    for (size_t i = 0; i < root->operands.count; i++)
        TRY(list_nodes(tracer, operand_of(module, root, i)));
    return SNUG_OK;
}

static void start_trials(struct fusion_tracer *tracer)
{
    struct labels *ends = tracer->ends;
    for (size_t i = 0; i < tracer->operands.count; i++) {
        struct fused_array *array = &tracer->arrays.at[tracer->operands.at[i]];
        uint64_t seen = 0;
        for (size_t axis = 0; axis < ends->in[i].rank; axis++) {
            struct dimension *leader = class_of(tracer, i, axis);
            if (!leader->label && ends->in[i].dims[axis] > 1)
                leader->label = snug_new_label(ends);
            ends->in[i].at[axis] = leader->label;
            tracer->failed |= seen & trial_of(leader->label);
            seen |= trial_of(leader->label);
        }
        array->readers += i >= ends->in_count;
        if (i < ends->in_count)
            array->partial = (uint64_t)1 << ALL_TOGETHER |
                             (i < MAX_PASSAGES ? (uint64_t)1 << (FIRST_ALONE + i) : 0);
    }
}

/* Every array of the result must be split or partial. */
static void end_trials(struct fusion_tracer *tracer)
{
    struct labels *ends = tracer->ends;
    for (size_t i = ends->in_count; i < tracer->operands.count; i++) {
        uint64_t partial = tracer->arrays.at[tracer->operands.at[i]].partial;
        if (!ends->in[i].is_marked)
            tracer->failed |= ~(partial | splits_of(tracer, i, ends->in[i].rank)) |
                              (partial & tracer->adds_everywhere);
    }
    for (unsigned number = 0; number < ends->used; number++)
        if (tracer->failed >> number & 1)
            snug_drop_label(ends, label_letter(number));
    if (!(tracer->failed >> ALL_TOGETHER & 1))
        snug_pass_sums(ends, ends->in_count);
    for (size_t i = 0; tracer->failed >> ALL_TOGETHER & 1 && i < MIN(ends->in_count, MAX_PASSAGES);
         i++)
        if (!(tracer->failed >> (FIRST_ALONE + i) & 1))
            ends->in[i].passage = (uint8_t)(i + 1);
}

/* Leaves `*ends` NULL if a parameter is a tuple. */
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

static snug_status label_fused(struct fusion_tracer *tracer, const struct computation *computation)
{
    const struct module *module = tracer->labeller->module;
    struct ids ids = computation->instructions;
    tracer->first_array.count = tracer->arrays.count = tracer->dimensions.count = 0;
    tracer->failed = tracer->adds_everywhere = 0;
    for (size_t i = 0; i < ids.count; i++) {
        const struct instruction *instruction = instruction_at(module, ids.at[i]);
        if (gets_element(module, instruction)) {
            const struct instruction *tuple = operand_of(module, instruction, 0);
            PUSH(tracer->pool, tracer->first_array,
                 tracer->first_array.at[tuple->position] +
                     element_node(tuple->shape, instruction->number));
        } else {
            TRY(add_arrays(tracer, instruction));
        }
        if (computes(module, computation, ids.at[i]))
            TRY(join(tracer, instruction));
    }
    TRY(list_ends(tracer, computation));
    start_trials(tracer);
    for (size_t i = 0; i < ids.count; i++)
        if (computes(module, computation, ids.at[i]))
            TRY(try_instruction(tracer, instruction_at(module, ids.at[i])));
    TRY(list_ends(tracer, computation));
    end_trials(tracer);
    return SNUG_OK;
}

/* A fusion inside another comes before it. */
snug_status snug_hlo_label_fusions(struct pool *pool, const struct module *module,
                                   struct labeller *labeller)
{
    struct fusion_tracer tracer = {.labeller = labeller, .pool = pool};
    *labeller = (struct labeller){.pool = pool, .module = module};
    NEED(labeller->fused = snug_alloc(pool, module->computations.count, sizeof(struct labels *)));
    for (uint32_t id = 0; id < module->instructions.count; id++) {
        const struct instruction *fusion = instruction_at(module, id);
        if (!is_op(fusion, "fusion") || labeller->fused[fusion->callees.at[0]])
            continue;
        const struct computation *computation = &module->computations.at[fusion->callees.at[0]];
        TRY(open_ends(labeller, computation, &labeller->fused[fusion->callees.at[0]]));
        tracer.ends = labeller->fused[fusion->callees.at[0]];
        if (tracer.ends)
            TRY(label_fused(&tracer, computation));
    }
    return SNUG_OK;
}
