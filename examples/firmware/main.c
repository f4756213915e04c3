/* All that firmware does to run a compiled model. */
#include "board.h"
#include "net.h"

static _Alignas(16) uint8_t arena[NET_ARENA_BYTES];
static _Alignas(16) uint8_t state[NET_STATE_BYTES ? NET_STATE_BYTES : 1];

int main(void)
{
    if (net_self_test(arena, state) != 0)
        fail("the self-test failed");

    net_reset(state);
    int8_t *image = net_input(arena, 0);
    for (size_t i = 0; i < net_input_bytes(0); i++) /* In place of a camera. */
        image[i] = (int8_t)(i * i % 251);
    if (net_run(arena, state) != 0)
        fail("the run failed");

    const int8_t *scores = net_output(arena, 0);
    print("arena: ");
    print_number(sizeof arena);
    print("\noutput:");
    for (size_t i = 0; i < net_output_bytes(0); i++) {
        print(" ");
        print_number(scores[i]);
    }
    print("\n");
    return 0;
}
