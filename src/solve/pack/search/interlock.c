/* Keeps every item as low as the choices so far allow. While two pieces collide, it tries each
 * above the other. */
#include "solve/pack/search/interlock.h"

enum {
    TICKS_BETWEEN_POLLS = 1 << 19,
    MAX_PIECES = 1 << 13 /* Beyond it, no budget would place them all. */
};

struct pair_choice {
    uint32_t lower, upper; /* Pieces. */
    size_t trail_count;
    bool is_second;
};

struct raise {
    uint64_t old_offset;
    uint32_t item;
};

struct tangle {
    const struct problem *problem;
    uint64_t capacity, *offsets;
    uint32_t *owner;    /* For each piece. */
    uint64_t period;    /* Of all alignments together. */
    size_t *last_raise; /* For each item: its latest place in the trail, if it has one. */
    uint64_t
        *rivals; /* For each piece, a row of bits: those of other items that it meets in time. */
    uint64_t *bottoms;
    size_t row_words;
    const struct worker *worker;
    int64_t ticks, next_poll;
    VEC(struct pair_choice) choices;
    VEC(struct raise) trail;
};

static uint64_t bottom_of(const struct tangle *tangle, uint32_t piece)
{
    return tangle->offsets[tangle->owner[piece]] + tangle->problem->pieces[piece].low;
}

static uint64_t top_of(const struct tangle *tangle, uint32_t piece)
{
    return tangle->offsets[tangle->owner[piece]] + tangle->problem->pieces[piece].high;
}

static snug_status spend(struct tangle *tangle, int64_t ticks)
{
    if ((tangle->ticks -= ticks) > MAX(tangle->next_poll, 0))
        return SNUG_OK;
    tangle->next_poll = tangle->ticks - TICKS_BETWEEN_POLLS;
    return tangle->ticks <= 0 || snug_worker_should_stop(tangle->worker) ? SNUG_OUT_OF_BUDGET
                                                                         : SNUG_OK;
}

static snug_status find_rivals(struct pool *pool, struct tangle *tangle)
{
    const struct piece *pieces = tangle->problem->pieces;
    size_t count = tangle->problem->piece_count;
    tangle->row_words = (count + 63) / 64;
    NEW(pool, tangle->rivals, count * tangle->row_words);
    NEW(pool, tangle->bottoms, count);
    for (size_t p = 0; p < count; p++)
        for (size_t q = 0; q < count; q++)
            if (tangle->owner[p] != tangle->owner[q] && pieces[p].first < pieces[q].end &&
                pieces[q].first < pieces[p].end)
                tangle->rivals[p * tangle->row_words + q / 64] |= (uint64_t)1 << q % 64;
    return SNUG_OK;
}

/* The first rival that starts within the piece, or SNUG_NONE. */
static uint32_t intruder_in(const struct tangle *tangle, uint32_t piece)
{
    uint64_t bottom = tangle->bottoms[piece], size = top_of(tangle, piece) - bottom;
    for (size_t word = 0; word < tangle->row_words; word++) {
        for (uint64_t bits = tangle->rivals[piece * tangle->row_words + word]; bits;
             bits &= bits - 1) {
            size_t rival = 64 * word + (size_t)__builtin_ctzll(bits);
            if (tangle->bottoms[rival] - bottom < size)
                return (uint32_t)rival;
        }
    }
    return SNUG_NONE;
}

/* Adds the lowest collision, if there is one, to the choices, with the lower piece first. */
static snug_status choose(struct pool *pool, struct tangle *tangle, bool *collides)
{
    uint32_t count = tangle->problem->piece_count;
    struct pair_choice choice = {.trail_count = tangle->trail.count};
    uint64_t lowest = SNUG_UNSET;
    TRY(spend(tangle, (int64_t)count * count));
    for (uint32_t p = 0; p < count; p++)
        tangle->bottoms[p] = bottom_of(tangle, p);
    for (uint32_t p = 0; p < count; p++) {
        uint32_t intruder = tangle->bottoms[p] < lowest ? intruder_in(tangle, p) : SNUG_NONE;
        if (intruder != SNUG_NONE) {
            lowest = tangle->bottoms[p];
            choice.lower = p;
            choice.upper = intruder;
        }
    }
    *collides = lowest != SNUG_UNSET;
    if (*collides)
        PUSH(pool, tangle->choices, choice);
    return SNUG_OK;
}

/* Once for each choice is enough to undo it, however often the item rises. */
static snug_status save_offset(struct pool *pool, struct tangle *tangle, size_t since,
                               uint32_t item)
{
    size_t last = tangle->last_raise[item];
    if (since <= last && last < tangle->trail.count && tangle->trail.at[last].item == item)
        return SNUG_OK;
    tangle->last_raise[item] = tangle->trail.count;
    PUSH(pool, tangle->trail, (struct raise){tangle->offsets[item], item});
    return SNUG_OK;
}

/* Raises items until every choice holds. */
static snug_status settle(struct pool *pool, struct tangle *tangle)
{
    struct pair_choice latest = tangle->choices.at[tangle->choices.count - 1];
    uint32_t support = tangle->owner[latest.lower];
    /* A choice that raises its own support by a whole period would do so for ever. */
    uint64_t endless = saturating_add(tangle->offsets[support], tangle->period);
    for (bool moved = true; moved;) {
        moved = false;
        TRY(spend(tangle, 16 + 4 * (int64_t)tangle->choices.count));
        for (size_t i = tangle->choices.count; i-- > 0;) {
            struct pair_choice choice = tangle->choices.at[i];
            uint64_t top = top_of(tangle, choice.lower), bottom = bottom_of(tangle, choice.upper);
            uint32_t id = tangle->owner[choice.upper];
            const struct item *item = &tangle->problem->items[id];
            if (top <= bottom)
                continue;
            moved = true;
            TRY(save_offset(pool, tangle, latest.trail_count, id));
            tangle->offsets[id] = aligned_for(item, tangle->offsets[id] + (top - bottom));
            if (item->pin != SNUG_UNSET || tangle->offsets[id] + item->size > tangle->capacity ||
                tangle->offsets[support] >= endless)
                return SNUG_NO_FIT;
        }
    }
    return SNUG_OK;
}

/* Turns the latest choice that has not been turned. */
static bool turn_back(struct tangle *tangle)
{
    while (tangle->choices.count && tangle->choices.at[tangle->choices.count - 1].is_second)
        tangle->choices.count--;
    if (!tangle->choices.count)
        return false;
    struct pair_choice *last = &tangle->choices.at[tangle->choices.count - 1];
    while (tangle->trail.count > last->trail_count) {
        struct raise raise = tangle->trail.at[--tangle->trail.count];
        tangle->offsets[raise.item] = raise.old_offset;
    }
    *last = (struct pair_choice){last->upper, last->lower, last->trail_count, true};
    return true;
}

static snug_status explore(struct pool *pool, struct tangle *tangle)
{
    for (;;) {
        bool collides;
        TRY(choose(pool, tangle, &collides));
        if (!collides)
            return SNUG_OK;
        snug_status status = settle(pool, tangle);
        while (status == SNUG_NO_FIT && turn_back(tangle))
            status = settle(pool, tangle);
        TRY(status);
    }
}

/* SNUG_UNSET if it may not fit in 64 bits. */
static uint64_t common_period(uint64_t period, uint32_t alignment)
{
    return period > UINT64_MAX / MAX_ALIGNMENT ? SNUG_UNSET : lcm(period, alignment);
}

snug_status snug_interlock(struct pool *pool, const struct problem *problem, uint64_t base,
                           uint64_t capacity, int64_t *ticks, const struct worker *worker,
                           uint64_t *offsets)
{
    struct tangle tangle = {.problem = problem,
                            .capacity = capacity,
                            .offsets = offsets,
                            .period = 1,
                            .worker = worker,
                            .ticks = *ticks,
                            .next_poll = *ticks};
    if (problem->piece_count > MAX_PIECES ||
        (int64_t)problem->piece_count * problem->piece_count > *ticks) {
        *ticks = 0;
        return SNUG_OUT_OF_BUDGET;
    }
    NEW(pool, tangle.owner, problem->piece_count);
    NEW(pool, tangle.last_raise, problem->item_count);
    for (uint32_t i = 0; i < problem->item_count; i++) {
        const struct item *item = &problem->items[i];
        offsets[i] = item->pin == SNUG_UNSET ? aligned_for(item, base) : item->pin;
        if (offsets[i] + item->size > capacity)
            return SNUG_NO_FIT;
        tangle.period = common_period(tangle.period, item->alignment);
        for (uint32_t p = item->first_piece; p < item->end_piece; p++)
            tangle.owner[p] = i;
    }
    TRY(find_rivals(pool, &tangle));
    snug_status status = explore(pool, &tangle);
    *ticks = tangle.ticks;
    return status;
}
