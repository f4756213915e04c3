/* Finds where a node's outputs may share bytes with its inputs. ONNX specifies no kernels, so this
 * is what the mathematics allows a kernel that works element by element, or row by row. */
#include "formats/onnx/program.h"

static bool has_bytes(const struct onnx_value *value)
{
    return value && !value->is_constant && value->bytes;
}

static snug_status allow(struct pool *pool, struct onnx_action *action, snug_sharing_kind kind,
                         size_t output, size_t input, uint64_t offset)
{
    const struct onnx_value *made = action->outputs.at[output], *read = action->inputs.at[input];
    if (has_bytes(made) && has_bytes(read) &&
        offset + MIN(made->bytes, read->bytes) <= MAX(made->bytes, read->bytes))
        PUSH(pool, action->sharing,
             (snug_sharing){kind, (uint32_t)output, (uint32_t)input, false, offset});
    return SNUG_OK;
}

/* A loop's result may have a fixed shape, but a buffer that is sized for a larger iteration. */
static bool any_varies(value_vec values)
{
    for (size_t i = 0; i < values.count; i++)
        if (values.at[i] &&
            (values.at[i]->least || values.at[i]->bytes != snug_onnx_bytes(&values.at[i]->fact)))
            return true;
    return false;
}

static snug_status find_partial_views(struct pool *pool, const struct rule *rule,
                                      struct onnx_action *action)
{
    unsigned bits = snug_onnx_types[rule->out->type].bits;
    uint64_t offset = 0;
    if (bits % 8 || any_varies(action->inputs) || any_varies(action->outputs))
        return SNUG_OK;
    if (rule->layout == SLICE)
        return allow(pool, action, SNUG_SHARING_VIEW, 0, 0, (uint64_t)rule->first * (bits / 8));
    for (size_t k = 0; rule->layout == PARTS && k < action->outputs.count;
         offset += snug_onnx_bytes(&rule->out[k++]))
        TRY(allow(pool, action, SNUG_SHARING_VIEW, k, 0, offset));
    for (size_t i = 0; rule->layout == JOINED && i < action->inputs.count;
         offset += snug_onnx_bytes(rule->in[i++]))
        TRY(allow(pool, action, SNUG_SHARING_VIEW, 0, i, offset));
    return SNUG_OK;
}

/* An input may turn out to have a length of 1 where another has more, and be broadcast. */
static bool may_be_broadcast(const struct onnx_action *action, const struct onnx_value *input)
{
    struct bounds own = bounds_of(input);
    for (size_t i = 0; input->least && i < action->inputs.count; i++) {
        if (!action->inputs.at[i])
            continue;
        struct bounds other = bounds_of(action->inputs.at[i]);
        for (uint32_t back = 1; back <= MIN(own.most->rank, other.most->rank); back++) {
            struct range a = snug_range_at(&own, own.most->rank - back),
                         b = snug_range_at(&other, other.most->rank - back);
            if (a.least.integer <= 1 && b.most.integer > 1 && !are_equal(a, b))
                return true;
        }
    }
    return false;
}

/* A kernel for many inputs may take them two at a time. */
static bool can_overwrite(const struct rule *rule, const struct onnx_action *action, size_t i)
{
    const struct onnx_value *input = action->inputs.at[i], *output = action->outputs.at[0];
    bool is_any = rule->op->traits & OVERWRITES_ANY, chooses = strcmp(action->type, "Where") == 0;
    if (!input || (i && !is_any) ||
        (i > 1 && !chooses && action->inputs.count > 2 && !*action->node->domain))
        return false;
    for (size_t other = 0; other < action->inputs.count; other++)
        if (other != i && action->inputs.at[other] == input &&
            (other < i || !is_any || (other > 1 && !chooses)))
            return false;
    return count_of(&input->fact) == count_of(&output->fact) && input->bytes == output->bytes &&
           !(is_any && may_be_broadcast(action, input));
}

snug_status snug_onnx_find_sharing(struct pool *pool, const struct rule *rule,
                                   struct onnx_action *action)
{
    if (!action->outputs.count || !action->inputs.count || !action->inputs.at[0])
        return SNUG_OK;
    if (rule->layout > SAME_BYTES)
        return rule->unknown_input ? SNUG_OK : find_partial_views(pool, rule, action);
    if (!action->outputs.at[0])
        return SNUG_OK;
    bool is_view =
        rule->op->kind == KIND_RESHAPE || (rule->layout == SAME_BYTES && !rule->unknown_input);
    if (is_view)
        return action->inputs.at[0]->bytes == action->outputs.at[0]->bytes
                   ? allow(pool, action, SNUG_SHARING_VIEW, 0, 0, 0)
                   : SNUG_OK;
    for (size_t i = 0;
         rule->op->traits & (OVERWRITES_ANY | OVERWRITES_FIRST) && i < MIN(action->inputs.count, 4);
         i++)
        if (can_overwrite(rule, action, i))
            TRY(allow(pool, action, SNUG_SHARING_OVERWRITE, 0, i, 0));
    return SNUG_OK;
}
