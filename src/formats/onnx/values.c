/* Sets and joins the bounds of values. */
#include "formats/onnx/program.h"

/* Elements are kept only where the shape is fixed, so that each has a place. */
snug_status snug_onnx_set_least(struct pool *pool, struct onnx_value *value,
                                const struct fact *least)
{
    struct fact *most = &value->fact, own = *least;
    if (own.form != most->form || own.rank != most->rank || own.item_count != most->item_count)
        own = snug_onnx_zero_bound(most);
    for (uint32_t i = 0; i < own.rank; i++)
        own.dims[i] = MAX(MIN(own.dims[i], most->dims[i]), 0);
    bool is_fixed = snug_onnx_same_shape(&own, most);
    if (!is_fixed || !own.numbers || !most->numbers)
        own.numbers = most->numbers = NULL;
    value->least = NULL;
    value->symbols = NULL;
    if (!is_fixed || !snug_onnx_same_elements(&own, most))
        NEED(value->least = snug_copy(pool, &own, sizeof own));
    return SNUG_OK;
}

snug_status snug_onnx_make_sequence(struct pool *pool, struct fact *fact, int64_t count)
{
    struct fact item = *fact, *items;
    NEW(pool, items, (size_t)count);
    *fact = (struct fact){.form = SEQUENCE, .type = item.type, .items = items};
    while (fact->item_count < count)
        items[fact->item_count++] = item;
    return SNUG_OK;
}

static snug_status copy_items(struct pool *pool, struct fact *fact)
{
    if (fact->item_count)
        NEED(fact->items = snug_copy(pool, fact->items, fact->item_count * sizeof *fact->items));
    return SNUG_OK;
}

snug_status snug_onnx_copy_shape(struct pool *pool, struct onnx_value *value,
                                 const struct onnx_value *from)
{
    struct fact least = *least_of(from);
    value->fact = from->fact;
    value->fact.numbers = NULL;
    TRY(copy_items(pool, &value->fact));
    if (from->least)
        TRY(copy_items(pool, &least));
    return snug_onnx_set_least(pool, value, from->least ? &least : &value->fact);
}

static snug_status join_items(struct pool *pool, struct fact *sequence, const struct fact *other,
                              bool *is_joined)
{
    uint32_t count = MAX(sequence->item_count, other->item_count);
    struct fact *items;
    NEW(pool, items, count);
    for (uint32_t i = 0; i < count; i++) {
        items[i] = i < sequence->item_count ? sequence->items[i] : other->items[i];
        *is_joined &= i >= other->item_count || snug_onnx_widen(&items[i], &other->items[i]);
    }
    sequence->type = sequence->item_count ? sequence->type : other->type;
    sequence->items = items;
    sequence->item_count = count;
    return SNUG_OK;
}

snug_status snug_onnx_join(struct pool *pool, struct onnx_value *value,
                           const struct onnx_value *other, bool *is_joined)
{
    *is_joined = true;
    if (value->fact.form == NOTHING)
        return snug_onnx_copy_shape(pool, value, other);
    struct fact least = *least_of(value);
    value->fact.numbers = NULL;
    if (other->fact.form == SEQUENCE && value->fact.form == SEQUENCE)
        TRY(join_items(pool, &value->fact, &other->fact, is_joined));
    else if (other->fact.form != NOTHING)
        *is_joined = snug_onnx_widen(&value->fact, &other->fact);
    if (other->fact.form != NOTHING)
        snug_onnx_narrow(&least, least_of(other));
    return snug_onnx_set_least(pool, value, &least);
}
