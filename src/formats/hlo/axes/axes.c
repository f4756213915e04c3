/* Turns an instruction's labels into its operator's axes. The operator reads the value behind a
 * bitcast, so labels are mapped back through the layouts on both sides of it. */
#include "formats/hlo/axes/axes.h"

#include "base/arith.h"

static size_t axis_at(const struct shape *shape, size_t place)
{
    return shape->order >> 4 * place & 15;
}

size_t snug_hlo_cast_axis(const struct shape *from, size_t axis, const struct shape *to)
{
    int64_t before[8], after[8];
    size_t place = 0;
    if (from->signature == to->signature && from->rank == to->rank)
        return axis;
    if (!from->type || !to->type || from->order == NO_ORDER || to->order == NO_ORDER)
        return SIZE_MAX;
    for (size_t i = 0; i < from->rank; i++) {
        before[i] = from->dimensions[axis_at(from, i)];
        place = axis_at(from, i) == axis ? i : place;
    }
    for (size_t i = 0; i < to->rank; i++)
        after[i] = to->dimensions[axis_at(to, i)];
    place = snug_reshaped_axis(&(struct labelled){.dims = before, .rank = from->rank}, place,
                               &(struct labelled){.dims = after, .rank = to->rank});
    return place == SIZE_MAX ? place : axis_at(to, place);
}

static snug_status open_labels(struct labeller *labeller, size_t in_count, size_t out_count,
                               struct labels *labels)
{
    RESERVE(labeller->pool, labeller->operands, in_count + out_count + 1);
    memset(labeller->operands.at, 0, (in_count + out_count + 1) * sizeof *labeller->operands.at);
    *labels = (struct labels){.in = labeller->operands.at,
                              .out = FROM(labeller->operands.at, in_count),
                              .in_count = in_count,
                              .out_count = out_count};
    return SNUG_OK;
}

static void copy_fused(const struct labels *fused, struct labels *labels)
{
    size_t count = labels->in_count + labels->out_count;
    if (!fused || fused->in_count != labels->in_count || fused->out_count != labels->out_count)
        return;
    for (size_t i = 0; i < count; i++)
        if (snug_differing_axes(&fused->in[i], &labels->in[i]))
            return;
    memcpy(labels->in, fused->in, count * sizeof *labels->in);
    memcpy(labels->limits, fused->limits, sizeof labels->limits);
    labels->used = fused->used;
}

snug_status snug_hlo_label(struct labeller *labeller, const struct instruction *instruction,
                           struct labels *labels)
{
    const struct module *module = labeller->module;
    size_t count = slot_of(module, instruction, instruction->operands.count);
    TRY(open_labels(labeller, count, instruction->shape->nodes, labels));
    for (size_t i = 0, slot = 0; i < instruction->operands.count; i++) {
        const struct shape *shape = operand_of(module, instruction, i)->shape;
        for (uint32_t node = 0; node < shape->nodes; node++)
            labels->in[slot++] = unlabelled(shape + node);
    }
    for (uint32_t node = 0; node < instruction->shape->nodes; node++) {
        labels->out[node] = unlabelled(instruction->shape + node);
        labels->out[node].is_marked = !instruction->shape[node].type;
    }
    if (is_op(instruction, "fusion"))
        copy_fused(labeller->fused[instruction->callees.at[0]], labels);
    else if (count == instruction->operands.count)
        snug_hlo_apply_axes_rule(module, instruction, labels);
    return SNUG_OK;
}

static void map_through_bitcast(struct labels *labels, struct labelled *operand,
                                const struct shape *seen, const struct shape *stored)
{
    struct labelled behind = unlabelled(stored);
    for (size_t axis = 0; axis < operand->rank; axis++) {
        char label = operand->at[axis];
        size_t other = label ? snug_hlo_cast_axis(seen, axis, stored) : SIZE_MAX;
        snug_limit_label(labels, label, operand->dims[axis]);
        if (other < behind.rank)
            behind.at[other] = label;
        else
            snug_drop_label(labels, label);
    }
    if (!seen->type || !stored->type || strcmp(seen->type, stored->type) != 0)
        snug_pass_nothing(labels);
    behind.is_marked = operand->is_marked;
    behind.passage = operand->passage;
    *operand = behind;
}

snug_status snug_hlo_axes(struct labeller *labeller, const struct flow *flow,
                          const struct hlo_action *action, const uint32_t *outputs,
                          const char **axes)
{
    const struct instruction *instruction = action->instruction;
    struct labels labels;
    if (action->is_copy) {
        const struct shape *shape = shape_of(&flow->values.at[action->writes.at[0]]);
        TRY(open_labels(labeller, 1, 1, &labels));
        *labels.in = *labels.out = unlabelled(shape);
        snug_tie_others(&labels, 1, 0);
        snug_pass_sums(&labels, snug_adds_up(shape->type));
    } else {
        if (action->destinations || action->reads.count != instruction->operands.count ||
            action->writes.count != instruction->shape->nodes)
            return SNUG_OK;
        TRY(snug_hlo_label(labeller, instruction, &labels));
        if (labels.in_count != action->reads.count)
            return SNUG_OK;
    }
    for (size_t i = 0; i < labels.in_count; i++) {
        const struct hlo_value *read = &flow->values.at[action->reads.at[i]];
        const struct shape *seen =
            action->is_copy ? shape_of(read) : operand_of(labeller->module, instruction, i)->shape;
        if (seen != stored_shape_of(read))
            map_through_bitcast(&labels, &labels.in[i], seen, stored_shape_of(read));
    }
    for (size_t k = 0; k < labels.out_count; k++) {
        const struct hlo_value *written = &flow->values.at[action->writes.at[k]];
        if (written->stored)
            map_through_bitcast(&labels, &labels.out[k], shape_of(written), written->stored);
    }
    for (size_t k = 0; k < labels.out_count; k++)
        labels.out[k].is_present = outputs[k] != SNUG_NONE;
    return snug_spell_labels(labeller->pool, &labels, axes);
}
