/* Builds the tiled program of a scheme. */
#include "transform/tile/tile.h"

/* Bisects for the lowest ceiling, up to `highest`, that needs no more than `tile_count` tiles.
 * `*good` is SNUG_UNSET if there is none. */
static snug_status find_lowest_ceiling(struct sweep *sweep, const struct fusion_group *group,
                                       uint32_t tile_count, uint64_t highest, uint64_t *good)
{
    note_counts(sweep);
    const struct checkpoint start = sweep->checkpoint;
    uint64_t bad = highest * 2 / 5, next = highest;
    for (*good = SNUG_UNSET; *good - bad > bad / BALANCE_PRECISION + 1;
         next = bad + (*good - bad) / 2) {
        TRY(snug_fit_group(sweep, group, next, tile_count, INT64_MAX));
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

snug_status snug_balance_tiles(struct sweep *sweep, struct tiled_group *tiled)
{
    uint64_t ceiling;
    rewind_to(sweep, &(struct checkpoint){0});
    TRY(find_lowest_ceiling(sweep, &tiled->group, tiled->tile_count, tiled->ceiling, &ceiling));
    tiled->ceiling = MIN(tiled->ceiling, ceiling);
    TRY(snug_fit_group(sweep, &tiled->group, tiled->ceiling, MAX_TILES, INT64_MAX));
    tiled->tile_count = sweep->checkpoint.tile_count;
    tiled->cost = sweep->checkpoint.cost;
    return SNUG_OK;
}

/* In reverse, the same number of tiles may need a somewhat higher ceiling. */
static snug_status add_group(struct sweep *sweep, const struct tiled_group *tiled, bool is_reversed)
{
    struct fusion_group reversed = tiled->group;
    uint64_t ceiling = SNUG_UNSET;
    reversed.is_reversed = true;
    note_counts(sweep);
    if (is_reversed)
        TRY(find_lowest_ceiling(sweep, &reversed, tiled->tile_count, tiled->cost.peak * 5 / 4,
                                &ceiling));
    return ceiling == SNUG_UNSET
               ? snug_fit_group(sweep, &tiled->group, tiled->ceiling, MAX_TILES, INT64_MAX)
               : snug_fit_group(sweep, &reversed, ceiling, tiled->tile_count, INT64_MAX);
}

/* Moves views of the group's inputs to its start, so that no input stays live as a whole. */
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

/* A group packs best with its input at one end of the arena and its result at the other, starting
 * from the rows that face the middle. `is_low` tracks which end holds the current tensor: it
 * changes after each group, and after each operator that does not work in place. */
snug_status snug_make_program(struct pool *pool, const struct op_chain *chain,
                              const struct scheme *scheme, uint64_t flips,
                              struct tiled_program *program)
{
    struct sweep sweep = {.pool = pool, .chain = chain};
    const struct tiled_group *tiled = scheme->groups, *end = tiled + scheme->count;
    bool is_low = false;
    sweep.program.tensor_count = (uint32_t)chain->graph->tensors.count;
    for (uint32_t position = 0; position < chain->ops.count;) {
        if (tiled == end || position < tiled->group.first) {
            PUSH(pool, sweep.program.nodes,
                 (struct tile_node){
                     .kind = NODE_WHOLE, .op = chain->ops.at[position], .tied = UINT16_MAX});
            is_low ^= tiled > scheme->groups && !stays_in_place(op_at(chain, position));
            position++;
            continue;
        }
        size_t first_node = sweep.program.nodes.count;
        is_low ^= flips & 1;
        TRY(add_group(&sweep, tiled, is_low));
        hoist_views(&sweep.program, first_node);
        is_low = !is_low;
        flips >>= 1;
        position = tiled++->group.end;
    }
    *program = sweep.program;
    return SNUG_OK;
}
