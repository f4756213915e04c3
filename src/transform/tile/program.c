/* From a recipe to the whole program. */
#include "transform/tile/tile.h"

/* The same number of bands under the lowest ceiling, which leaves the packer the most room. */
static snug_status add_even_stage(struct sweep *sweep, const struct step_of_recipe *step,
                                  bool is_reversed)
{
    struct stage stage = step->stage;
    note_counts(sweep);
    const struct headway start = sweep->headway;
    uint64_t bad = step->bill.peak / 2, good = SNUG_UNSET, next = step->bill.peak * 5 / 4;
    stage.is_reversed = is_reversed;
    for (; good - bad > bad / 256 + 1; next = bad + (good - bad) / 2) {
        TRY(snug_fit_stage(sweep, &stage, next, step->band_count, INT64_MAX));
        *(sweep->headway.bill.peak == SNUG_UNSET ? &bad : &good) = next;
        rewind_to(sweep, &start);
        if (good == SNUG_UNSET)
            break;
    }
    if (good == SNUG_UNSET || (!is_reversed && good > step->bill.peak))
        return snug_fit_stage(sweep, &step->stage, step->ceiling, MAX_BANDS, INT64_MAX);
    return snug_fit_stage(sweep, &stage, good, step->band_count, INT64_MAX);
}

/* Views of the stage's inputs go first, so that no input has to stay whole. */
static void hoist_views(struct draft *draft, size_t first)
{
    for (size_t n = first; n < draft->nodes.count; n++) {
        struct node node = draft->nodes.at[n];
        if (node.kind == NODE_SLICE && node.tied &&
            !is_piece(draft, draft->inputs.at[node.first_input])) {
            memmove(&draft->nodes.at[first + 1], &draft->nodes.at[first],
                    (n - first) * sizeof node);
            draft->nodes.at[first++] = node;
        }
    }
}

static bool stays_in_place(const struct op *op)
{
    for (size_t i = 0; i < op->sharing_count; i++)
        if (op->sharing[i].kind != SNUG_SHARING_TRAIL)
            return true;
    return false;
}

/* A stage packs best if its input lies at one end of the arena and its result at the other, and it
 * starts with the rows that face the middle. Each stage, and most operators, change ends. */
snug_status snug_make_draft(struct pool *pool, const struct line *line, const struct recipe *recipe,
                            uint64_t flips, struct draft *draft)
{
    struct sweep sweep = {.pool = pool, .line = line};
    const struct step_of_recipe *step = recipe->steps, *end = step + recipe->count;
    bool is_low = false;
    sweep.draft.tensor_count = (uint32_t)line->graph->tensors.count;
    for (uint32_t place = 0; place < line->ops.count;) {
        if (step == end || place < step->stage.first) {
            PUSH(pool, sweep.draft.nodes,
                 (struct node){.kind = NODE_WHOLE, .op = line->ops.at[place], .tied = UINT16_MAX});
            is_low ^= step > recipe->steps && !stays_in_place(op_at(line, place));
            place++;
            continue;
        }
        size_t first_node = sweep.draft.nodes.count;
        is_low ^= flips & 1;
        TRY(add_even_stage(&sweep, step, is_low));
        hoist_views(&sweep.draft, first_node);
        is_low = !is_low;
        flips >>= 1;
        place = step++->stage.end;
    }
    *draft = sweep.draft;
    return SNUG_OK;
}
