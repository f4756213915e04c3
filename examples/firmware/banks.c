/* Runs a model from two memories, with a copy engine of its own. */
#include <string.h>

#include "banked.h"
#include "board.h"

static BANKED_DEFINE_BANK(0, external);
static BANKED_DEFINE_BANK(1, fast);

/* The emulated board has no DMA, so this does the copy when it is waited for. chip.json allows one
 * at a time. */
struct channel {
    const void *from;
    size_t bytes, total;
};

static void start(void *context, void *to, const void *from, size_t bytes)
{
    struct channel *channel = context;
    (void)to;
    *channel = (struct channel){from, bytes, channel->total + bytes};
}

static void finish(void *context, void *to)
{
    const struct channel *channel = context;
    memcpy(to, channel->from, channel->bytes);
}

int main(void)
{
    struct channel channel = {0};
    void *const banks[BANKED_BANK_COUNT] = {external, fast};
    int8_t *image = banked_input(external, 0);
    for (size_t i = 0; i < banked_input_bytes(0); i++) /* In place of a camera. */
        image[i] = (int8_t)(i * i % 251);
    if (banked_run_banks(banks, NULL, &(struct banked_copier){start, finish, &channel}) != 0)
        fail("the run failed");

    const int8_t *scores = banked_output(external, 0);
    print("copied: ");
    print_number(channel.total);
    print("\noutput:");
    for (size_t i = 0; i < banked_output_bytes(0); i++) {
        print(" ");
        print_number(scores[i]);
    }
    print("\n");
    return 0;
}
