/* Has the packer give offsets to a layout that so far only respects each memory's capacity. */
#include "schedule/tier/search.h"
#include "schedule/tier/tuning.h"
#include "solve/pack/solve.h"

struct packing_job {
    id_vec allocations;
    uint32_t *index_of; /* For each allocation in the tier. */
    tie_vec ties;
};

static snug_status list_allocations(struct pool *pool, const struct layout *layout, uint32_t tier,
                                    struct packing_job *job)
{
    const struct timeline *timeline = layout->timeline;
    NEW(pool, job->index_of, timeline->allocation_count);
    for (uint32_t v = 0; v < timeline->values.count; v++) {
        uint32_t first = timeline->values.at[v].first_allocation;
        for (uint32_t id = first; id < first + layout->values[v].allocation_count; id++) {
            job->index_of[id] = (uint32_t)job->allocations.count;
            if (layout->allocations[id].tier == tier && layout->allocations[id].footprint)
                PUSH(pool, job->allocations, id);
        }
    }
    for (size_t t = 0; t < timeline->nodes.count; t++) {
        if (layout->nodes[t].pair == SNUG_NONE || layout->nodes[t].tier != tier)
            continue;
        const struct inplace_pair *pair = &timeline->inplace_pairs.at[layout->nodes[t].pair];
        PUSH(pool, job->ties,
             (snug_tie){job->index_of[timeline->values.at[pair->value].first_allocation],
                        job->index_of[allocation_of_use(layout, pair->use) - layout->allocations],
                        0});
    }
    return SNUG_OK;
}

static snug_status pack_tier(struct pool *pool, struct layout *layout, uint32_t tier,
                             snug_options options, struct deadline *deadline)
{
    const struct timeline *timeline = layout->timeline;
    struct packing_job job = {0};
    int64_t *lower, *upper;
    uint64_t *size, *alignment, *offsets;
    TRY(list_allocations(pool, layout, tier, &job));
    size_t count = job.allocations.count;
    NEW(pool, lower, count);
    NEW(pool, upper, count);
    NEW(pool, size, count);
    NEW(pool, alignment, count);
    NEW(pool, offsets, count);
    for (size_t i = 0; i < count; i++) {
        const struct allocation *allocation = &layout->allocations[job.allocations.at[i]];
        lower[i] = allocation->lower;
        upper[i] = allocation->upper;
        size[i] = timeline->values.at[allocation->value].bytes;
        alignment[i] = unit_in(timeline, &timeline->values.at[allocation->value], tier);
    }
    snug_buffers buffers = {sizeof buffers,
                            count,
                            lower,
                            upper,
                            size,
                            alignment,
                            .ties = job.ties.at,
                            .tie_count = job.ties.count};
    snug_packing packing = SNUG_PACKING_INIT;
    snug_error ignored;
    options.capacity = timeline->capacities[tier];
    snug_status status = snug_solve(&buffers, &options, deadline, offsets, &packing, &ignored);
    for (size_t i = 0; i < count; i++) {
        bool fits = status == SNUG_OK && offsets[i] + size[i] <= options.capacity;
        layout->allocations[job.allocations.at[i]].offset = fits ? offsets[i] : SNUG_UNSET;
    }
    return status == SNUG_NO_MEMORY ? status : SNUG_OK;
}

static bool is_placed(const struct layout *layout, uint32_t value)
{
    const struct allocation *allocations = allocations_of(layout, value);
    for (uint32_t slot = 0; slot < layout->values[value].allocation_count; slot++)
        if (allocations[slot].tier != SNUG_NONE && allocations[slot].tier != HOME &&
            allocations[slot].footprint && allocations[slot].offset == SNUG_UNSET)
            return false;
    return true;
}

/* Places a value that the packer left out. It tries the present route, then the simplest one, and
 * then both again while evicting others. */
static snug_status place_leftover(struct tier_search *search, uint32_t id)
{
    struct layout *layout = search->layout;
    const struct tier_value *value = &layout->timeline->values.at[id];
    search->is_valid = false;
    for (int attempt = 0; attempt < PLACEMENT_ATTEMPTS && !search->is_valid; attempt++) {
        search->is_valid = true;
        TRY(snug_take_out(layout, id));
        if (attempt == 0 || attempt % SAME_ROUTE_CYCLE == SAME_ROUTE_CYCLE - 1)
            TRY(snug_finish_edit(search, id));
        else
            TRY(snug_move_birth(search, id,
                                value->bundle != SNUG_NONE    ? allocations_of(layout, id)->tier
                                : value->born_in != SNUG_NONE ? value->born_in
                                                              : HOME));
        TRY(snug_make_room(search, attempt < GENTLE_ATTEMPTS ? 0 : PLACEMENT_VICTIMS));
        TRY(snug_end_change(search));
    }
    return SNUG_OK;
}

snug_status snug_give_offsets(struct layout *layout, uint32_t effort, struct deadline *deadline,
                              bool *is_done)
{
    const struct timeline *timeline = layout->timeline;
    struct tier_search search = {.layout = layout, .is_valid = true};
    snug_options options = SNUG_OPTIONS_INIT;
    options.allocator = timeline->options->allocator;
    options.effort = effort;
    options.threads = 1;
    for (uint32_t tier = 1; tier < timeline->tier_count; tier++) {
        struct pool pool = snug_pool(options.allocator);
        snug_status status = pack_tier(&pool, layout, tier, options, deadline);
        snug_pool_free(&pool);
        TRY(status);
    }
    layout->has_offsets = true;
    for (uint32_t t = 0; t < timeline->nodes.count; t++)
        TRY(snug_retime_node(layout, t));
    TRY(snug_end_change(&search));
    for (uint32_t v = 0; v < timeline->values.count && search.is_valid; v++)
        if (!is_placed(layout, v))
            TRY(place_leftover(&search, v));
    *is_done = search.is_valid;
    return SNUG_OK;
}
