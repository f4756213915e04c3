/* From a scheme to the whole program. */
#include "transform/tile/tile.h"

/* The lowest ceiling from `highest` down that takes no more bands; SNUG_UNSET if there is none. */
static snug_status find_even_ceiling(struct sweep *sweep, const struct fusion_group *group,
                                     uint32_t band_count, uint64_t highest, uint64_t *good)
{
    note_counts(sweep);
    const struct checkpoint start = sweep->checkpoint;
    uint64_t bad = highest * 2 / 5, next = highest;
    for (*good = SNUG_UNSET; *good - bad > bad / EVEN_BANDS_PRECISION + 1;
         next = bad + (*good - bad) / 2) {
        TRY(snug_fit_group(sweep, group, next, band_count, INT64_MAX));
        if (sweep->checkpoint.cost.peak == SNUG_UNSET)
            bad = next;
        else
            *good = next;
        rewind_to(sweep, &start);
        if (*good == SNUG_UNSET)
            break;
    }
    return SNUG_OK;
}

snug_status snug_even_bands(struct sweep *sweep, struct step_of_scheme *step)
{
    uint64_t ceiling;
    rewind_to(sweep, &(struct checkpoint){0});
    TRY(find_even_ceiling(sweep, &step->group, step->band_count, step->ceiling, &ceiling));
    step->ceiling = MIN(step->ceiling, ceiling);
    TRY(snug_fit_group(sweep, &step->group, step->ceiling, MAX_BANDS, INT64_MAX));
    step->band_count = sweep->checkpoint.band_count;
    step->cost = sweep->checkpoint.cost;
    return SNUG_OK;
}

/* The other way round, the same number of bands may need a somewhat higher ceiling. */
static snug_status add_group(struct sweep *sweep, const struct step_of_scheme *step,
                             bool is_reversed)
{
    struct fusion_group reversed = step->group;
    uint64_t ceiling = SNUG_UNSET;
    reversed.is_reversed = true;
    note_counts(sweep);
    if (is_reversed)
        TRY(find_even_ceiling(sweep, &reversed, step->band_count, step->cost.peak * 5 / 4,
                              &ceiling));
    return ceiling == SNUG_UNSET
               ? snug_fit_group(sweep, &step->group, step->ceiling, MAX_BANDS, INT64_MAX)
               : snug_fit_group(sweep, &reversed, ceiling, step->band_count, INT64_MAX);
}

/* Views of the group's inputs go first, so that no input has to stay whole. */
static void hoist_views(struct tiled_program *program, size_t first)
{
    for (size_t n = first; n < program->nodes.count; n++) {
        struct tile_node node = program->nodes.at[n];
        if (node.kind == NODE_SLICE && node.tied &&
            !is_piece(program, program->inputs.at[node.first_input])) {
            memmove(&program->nodes.at[first + 1], &program->nodes.at[first],
                    (n - first) * sizeof node);
            program->nodes.at[first++] = node;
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

/* A group packs best if its input lies at one end of the arena and its result at the other, and it
 * starts with the rows that face the middle. Each group, and most operators, change ends. */
snug_status snug_make_program(struct pool *pool, const struct op_chain *chain,
                              const struct scheme *scheme, uint64_t flips,
                              struct tiled_program *program)
{
    struct sweep sweep = {.pool = pool, .chain = chain};
    const struct step_of_scheme *step = scheme->steps, *end = step + scheme->count;
    bool is_low = false;
    sweep.program.tensor_count = (uint32_t)chain->graph->tensors.count;
    for (uint32_t place = 0; place < chain->ops.count;) {
        if (step == end || place < step->group.first) {
            PUSH(pool, sweep.program.nodes,
                 (struct tile_node){
                     .kind = NODE_WHOLE, .op = chain->ops.at[place], .tied = UINT16_MAX});
            is_low ^= step > scheme->steps && !stays_in_place(op_at(chain, place));
            place++;
            continue;
        }
        size_t first_node = sweep.program.nodes.count;
        is_low ^= flips & 1;
        TRY(add_group(&sweep, step, is_low));
        hoist_views(&sweep.program, first_node);
        is_low = !is_low;
        flips >>= 1;
        place = step++->group.end;
    }
    *program = sweep.program;
    return SNUG_OK;
}
