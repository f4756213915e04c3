/* Replays asynchronous copies. The destination is invalid from the start of a copy. It becomes
 * valid at the wait, if nothing has written to the source or the destination in between. */
#include "check/replay.h"
#include "ir/target/target.h"

snug_status snug_replay_copy(struct replay *replay)
{
    const snug_step *step = &replay->plan->steps.at[replay->step];
    uint32_t from = step->reads.at[0], to = step->writes.at[0];
    struct holding *holding = &replay->holdings[to];
    if (holding->source)
        return FAULT(replay->err, "buffer %" PRIu32 " is already being copied to", to);
    if (replay->in_flight++ == replay->target->spec.max_copies)
        return FAULT(replay->err, "more than %" PRIu32 " copies are in flight",
                     replay->target->spec.max_copies);
    TRY(snug_store(replay, to, bytes_of(replay, to)));
    TRY(snug_require_intact(replay, step->reads));
    *holding = (struct holding){last_stamp(&replay->memory), 0, from + 1};
    return SNUG_OK;
}

snug_status snug_replay_wait(struct replay *replay)
{
    const snug_step *step = &replay->plan->steps.at[replay->step];
    uint32_t from = step->reads.at[0], to = step->writes.at[0];
    struct holding *holding = &replay->holdings[to];
    if (holding->source != from + 1)
        return FAULT(replay->err, "no copy to buffer %" PRIu32 " is in flight", to);
    TRY(snug_require_untouched(replay, from, holding->stamp));
    TRY(snug_require_untouched(replay, to, holding->stamp));
    *holding = (struct holding){holding->stamp, replay->block + 1, 0};
    replay->in_flight--;
    return SNUG_OK;
}
