/* The lower bound on the arena. Where every offset is a multiple of one alignment, pieces are
 * rounded up to it first: the padding is lost in any packing, except above the topmost piece. */
#include "base/sort.h"
#include "solve/pack/problem.h"

uint64_t snug_measure_load(struct problem *problem)
{
    uint64_t *load = problem->load, peak = 0;
    for (uint32_t s = 0; s <= problem->section_count; s++)
        load[s] = 0;
    FOR_EACH_OF (const struct piece, p, problem->pieces, problem->piece_count) {
        load[p->first] += p->high - p->low;
        load[p->end] -= p->high - p->low;
    }
    for (uint32_t s = 0; s < problem->section_count; s++) {
        if (load[s] > peak) {
            peak = load[s];
            problem->fullest = s;
        }
        load[s + 1] += load[s];
    }
    return peak;
}

static uint64_t common_alignment(const struct problem *problem)
{
    uint64_t common = 0;
    for (uint32_t i = 0; i < problem->item_count && common != 1; i++)
        common = gcd(gcd(problem->items[i].alignment, common), problem->items[i].phase);
    for (uint32_t p = 0; p < problem->piece_count && common != 1; p++)
        common = gcd(problem->pieces[p].low, common);
    return MAX(common, 1);
}

/* A union-find that skips the sections that are done. */
static uint32_t next_open(uint32_t *open, uint32_t section)
{
    while (open[section] != section)
        section = open[section] = open[open[section]];
    return section;
}

/* Padding at the very top needs no room. This finds how much of it every fullest section can save:
 * the least, over those sections, of the largest padding in each. */
static snug_status spare_padding(struct pool *pool, struct problem *problem,
                                 const uint64_t *padding, uint64_t fullest, uint64_t *spare)
{
    uint32_t *by_padding, *open;
    TRY(snug_sorted_ids(pool, problem->piece_count, padding, &by_padding));
    NEW(pool, open, problem->section_count + 1);
    for (uint32_t s = 0; s <= problem->section_count; s++)
        open[s] = s + (s < problem->section_count && problem->load[s] < fullest);
    for (uint32_t i = problem->piece_count; i-- > 0;) {
        const struct piece *piece = &problem->pieces[by_padding[i]];
        for (uint32_t s = next_open(open, piece->first); s < piece->end; s = next_open(open, s)) {
            *spare = padding[by_padding[i]];
            problem->fullest = s;
            open[s] = s + 1;
        }
    }
    snug_release(pool, by_padding);
    snug_release(pool, open);
    return SNUG_OK;
}

static snug_status round_pieces(struct pool *pool, struct problem *problem)
{
    uint64_t *padding, spare = 0;
    NEW(pool, padding, problem->piece_count);
    FOR_EACH_OF (struct item, item, problem->items, problem->item_count) {
        for (uint32_t p = item->first_piece; p < item->end_piece; p++) {
            uint64_t high = round_up(problem->pieces[p].high, problem->rounding);
            /* Bytes that a gap leaves unused must still lie within the arena. */
            padding[p] = high - MIN(high, item->size);
            problem->pieces[p].high = high;
        }
    }
    uint32_t fullest_unpadded = problem->fullest;
    uint64_t fullest = snug_measure_load(problem);
    TRY(spare_padding(pool, problem, padding, fullest, &spare));
    if (fullest - spare < problem->lower_bound)
        problem->fullest = fullest_unpadded;
    problem->lower_bound = MAX(problem->lower_bound, fullest - spare);
    snug_release(pool, padding);
    return SNUG_OK;
}

/* When no item can move down, each offset is a sum of sizes, alignments, pins and piece bounds. So
 * the least arena is a multiple of their greatest common divisor. */
static uint64_t common_step(const struct problem *problem)
{
    uint64_t step = 0;
    for (uint32_t i = 0; i < problem->item_count && step != 1; i++) {
        const struct item *item = &problem->items[i];
        step = gcd(item->size, step);
        if (item->alignment > 1)
            step = gcd(gcd(item->alignment, step), item->phase);
        if (item->pin != SNUG_UNSET)
            step = gcd(item->pin, step);
    }
    for (uint32_t p = 0; p < problem->piece_count && step != 1; p++)
        step = gcd(problem->pieces[p].low, gcd(problem->pieces[p].high, step));
    return MAX(step, 1);
}

snug_status snug_bound_problem(struct pool *pool, struct problem *problem)
{
    NEW(pool, problem->load, problem->section_count + 1);
    problem->lower_bound = snug_measure_load(problem);
    problem->rounding = common_alignment(problem);
    if (problem->rounding > 1)
        TRY(round_pieces(pool, problem));
    FOR_EACH_OF (struct item, item, problem->items, problem->item_count) {
        problem->lower_bound = MAX(problem->lower_bound, lowest_offset(item) + item->size);
        if (item->alignment == problem->rounding)
            item->alignment = 1; /* Rounded pieces keep it aligned anyway. */
    }
    problem->step = common_step(problem);
    problem->lower_bound = round_up(problem->lower_bound, problem->step);
    return SNUG_OK;
}

static bool lives_in(const struct problem *problem, const struct item *item, uint32_t section)
{
    for (uint32_t p = item->first_piece; p < item->end_piece; p++)
        if (problem->pieces[p].first <= section && section < problem->pieces[p].end)
            return true;
    return false;
}

void snug_explain_bound(const struct problem *problem, uint64_t capacity, bool *flags)
{
    for (uint32_t i = 0; i < problem->item_count; i++) {
        if (lowest_offset(&problem->items[i]) + problem->items[i].size > capacity) {
            flags[i] = true;
            return;
        }
    }
    for (uint32_t i = 0; i < problem->item_count; i++)
        flags[i] = lives_in(problem, &problem->items[i], problem->fullest);
}
