/* Keeps every item as low as the choices so far allow. While two pieces collide, it tries each
 * above the other. */
#include "solve/pack/search/interlock.h"

#include "solve/pack/tuning.h"

struct pair_choice {
    uint32_t lower, upper; /* Pieces. */
    size_t trail_count;
    bool is_second;
};

struct raise {
    uint64_t old_offset;
    uint32_t item;
};

struct interlock {
    const struct problem *problem;
    uint64_t capacity, *offsets;
    uint32_t *owner;    /* For each piece. */
    uint64_t period;    /* The least common multiple of all alignments. */
    size_t *last_raise; /* For each item: its latest place in the trail, if it has one. */
    /* For each piece, a row of bits: the pieces of other items that overlap it in time. */
    uint64_t *overlaps;
    uint64_t *bottoms;
    size_t row_words;
    const struct worker *worker;
    int64_t ticks, next_poll;
    VEC(struct pair_choice) choices;
    VEC(struct raise) trail;
};

static uint64_t bottom_of(const struct interlock *state, uint32_t piece)
{
    return state->offsets[state->owner[piece]] + state->problem->pieces[piece].low;
}

static uint64_t top_of(const struct interlock *state, uint32_t piece)
{
    return state->offsets[state->owner[piece]] + state->problem->pieces[piece].high;
}

static snug_status spend(struct interlock *state, int64_t ticks)
{
    if ((state->ticks -= ticks) > MAX(state->next_poll, 0))
        return SNUG_OK;
    state->next_poll = state->ticks - TICKS_BETWEEN_POLLS;
    return state->ticks <= 0 || snug_worker_should_stop(state->worker) ? SNUG_OUT_OF_BUDGET
                                                                       : SNUG_OK;
}

static snug_status find_overlaps(struct pool *pool, struct interlock *state)
{
    const struct piece *pieces = state->problem->pieces;
    size_t count = state->problem->piece_count;
    state->row_words = (count + 63) / 64;
    NEW(pool, state->overlaps, count * state->row_words);
    NEW(pool, state->bottoms, count);
    for (size_t p = 0; p < count; p++)
        for (size_t q = 0; q < count; q++)
            if (state->owner[p] != state->owner[q] && pieces[p].first < pieces[q].end &&
                pieces[q].first < pieces[p].end)
                state->overlaps[p * state->row_words + q / 64] |= (uint64_t)1 << q % 64;
    return SNUG_OK;
}

/* The first piece that overlaps this one in time and starts within its bytes, or SNUG_NONE. */
static uint32_t intruder_in(const struct interlock *state, uint32_t piece)
{
    uint64_t bottom = state->bottoms[piece], size = top_of(state, piece) - bottom;
    for (size_t word = 0; word < state->row_words; word++) {
        for (uint64_t bits = state->overlaps[piece * state->row_words + word]; bits;
             bits &= bits - 1) {
            size_t other = 64 * word + (size_t)__builtin_ctzll(bits);
            if (state->bottoms[other] - bottom < size)
                return (uint32_t)other;
        }
    }
    return SNUG_NONE;
}

/* Adds the lowest collision, if there is one, to the choices, with the lower piece first. */
static snug_status choose(struct pool *pool, struct interlock *state, bool *collides)
{
    uint32_t count = state->problem->piece_count;
    struct pair_choice choice = {.trail_count = state->trail.count};
    uint64_t lowest = SNUG_UNSET;
    TRY(spend(state, (int64_t)count * count));
    for (uint32_t p = 0; p < count; p++)
        state->bottoms[p] = bottom_of(state, p);
    for (uint32_t p = 0; p < count; p++) {
        uint32_t intruder = state->bottoms[p] < lowest ? intruder_in(state, p) : SNUG_NONE;
        if (intruder != SNUG_NONE) {
            lowest = state->bottoms[p];
            choice.lower = p;
            choice.upper = intruder;
        }
    }
    *collides = lowest != SNUG_UNSET;
    if (*collides)
        PUSH(pool, state->choices, choice);
    return SNUG_OK;
}

/* Saves the item's offset for undoing. Once for each choice is enough, however often the item
 * rises. */
static snug_status save_offset(struct pool *pool, struct interlock *state, size_t since,
                               uint32_t item)
{
    size_t last = state->last_raise[item];
    if (since <= last && last < state->trail.count && state->trail.at[last].item == item)
        return SNUG_OK;
    state->last_raise[item] = state->trail.count;
    PUSH(pool, state->trail, (struct raise){state->offsets[item], item});
    return SNUG_OK;
}

/* Raises items until every choice holds. */
static snug_status propagate(struct pool *pool, struct interlock *state)
{
    struct pair_choice latest = state->choices.at[state->choices.count - 1];
    uint32_t support = state->owner[latest.lower];
    /* A choice that raises its own lower item by a whole period is in a cycle, and would do so for
     * ever. */
    uint64_t endless = saturating_add(state->offsets[support], state->period);
    for (bool moved = true; moved;) {
        moved = false;
        TRY(spend(state, TICKS_PER_INTERLOCK_SWEEP +
                             TICKS_PER_INTERLOCK_CHOICE * (int64_t)state->choices.count));
        for (size_t i = state->choices.count; i-- > 0;) {
            struct pair_choice choice = state->choices.at[i];
            uint64_t top = top_of(state, choice.lower), bottom = bottom_of(state, choice.upper);
            uint32_t id = state->owner[choice.upper];
            const struct item *item = &state->problem->items[id];
            if (top <= bottom)
                continue;
            moved = true;
            TRY(save_offset(pool, state, latest.trail_count, id));
            state->offsets[id] = aligned_for(item, state->offsets[id] + (top - bottom));
            if (item->pin != SNUG_UNSET || state->offsets[id] + item->size > state->capacity ||
                state->offsets[support] >= endless)
                return SNUG_NO_FIT;
        }
    }
    return SNUG_OK;
}

/* Reverses the latest choice whose other order is untried. Returns false if there is none. */
static bool backtrack(struct interlock *state)
{
    while (state->choices.count && state->choices.at[state->choices.count - 1].is_second)
        state->choices.count--;
    if (!state->choices.count)
        return false;
    struct pair_choice *last = &state->choices.at[state->choices.count - 1];
    while (state->trail.count > last->trail_count) {
        struct raise raise = state->trail.at[--state->trail.count];
        state->offsets[raise.item] = raise.old_offset;
    }
    *last = (struct pair_choice){last->upper, last->lower, last->trail_count, true};
    return true;
}

static snug_status explore(struct pool *pool, struct interlock *state)
{
    for (;;) {
        bool collides;
        TRY(choose(pool, state, &collides));
        if (!collides)
            return SNUG_OK;
        snug_status status = propagate(pool, state);
        while (status == SNUG_NO_FIT && backtrack(state))
            status = propagate(pool, state);
        TRY(status);
    }
}

/* Returns SNUG_UNSET if the multiple might not fit in 64 bits. */
static uint64_t common_period(uint64_t period, uint32_t alignment)
{
    return period > UINT64_MAX / MAX_ALIGNMENT ? SNUG_UNSET : lcm(period, alignment);
}

snug_status snug_interlock(struct pool *pool, const struct problem *problem, uint64_t base,
                           uint64_t capacity, int64_t *ticks, const struct worker *worker,
                           uint64_t *offsets)
{
    struct interlock state = {.problem = problem,
                              .capacity = capacity,
                              .offsets = offsets,
                              .period = 1,
                              .worker = worker,
                              .ticks = *ticks,
                              .next_poll = *ticks};
    if (problem->piece_count > MAX_INTERLOCK_PIECES ||
        (int64_t)problem->piece_count * problem->piece_count > *ticks) {
        *ticks = 0;
        return SNUG_OUT_OF_BUDGET;
    }
    NEW(pool, state.owner, problem->piece_count);
    NEW(pool, state.last_raise, problem->item_count);
    for (uint32_t i = 0; i < problem->item_count; i++) {
        const struct item *item = &problem->items[i];
        offsets[i] = item->pin == SNUG_UNSET ? aligned_for(item, base) : item->pin;
        if (offsets[i] + item->size > capacity)
            return SNUG_NO_FIT;
        state.period = common_period(state.period, item->alignment);
        for (uint32_t p = item->first_piece; p < item->end_piece; p++)
            state.owner[p] = i;
    }
    TRY(find_overlaps(pool, &state));
    snug_status status = explore(pool, &state);
    *ticks = state.ticks;
    return status;
}
