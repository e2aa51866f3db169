// Plays the other end of a board's UART: standard input goes to rx, and tx to standard output.
//
// Arguments: the cycles in a bit, and the quiet cycles after which it waits for input.
#include <poll.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <queue>

#include "Vharness.h"

int main(int, char** arguments) {
    const long divisor = std::atol(arguments[1]), idle_cycles = std::atol(arguments[2]);
    VerilatedContext context;
    Vharness top(&context);
    std::queue<uint8_t> unread;  // a UART never waits for its host
    unsigned sending = 0, received = 0;  // the first is a frame's bits, up to its stop bit
    long quiet = 0, since_start = -1;

    for (long cycle = 0;; ++cycle) {
        // The board ignores the line while it powers up, which the first quiet spell covers.
        if (cycle % divisor == 0 && !(sending >>= 1) && cycle > idle_cycles) {
            uint8_t byte;
            pollfd ends[] = {{STDIN_FILENO, POLLIN, 0}, {STDOUT_FILENO, POLLOUT, 0}};
            poll(ends, unread.empty() ? 1 : 2, quiet > idle_cycles ? -1 : 0);
            if (ends[0].revents) {
                if (read(STDIN_FILENO, &byte, 1) != 1) return 0;
                sending = 0x200 | byte << 1;
            }
            if (ends[1].revents) {
                if (write(STDOUT_FILENO, &unread.front(), 1) != 1) return 1;
                unread.pop();
            }
        }
        top.rx = sending ? sending & 1 : 1;
        for (const bool level : {false, true}) {
            top.clk = level;
            top.eval();
        }
        quiet = top.rx && top.tx ? quiet + 1 : 0;

        if (since_start < 0 && top.tx) continue;
        if (++since_start % divisor != divisor / 2) continue;
        received = received >> 1 | top.tx << 9;
        if (since_start / divisor == 9) {
            if (!top.tx) return 1;
            unread.push(received >> 1);
            since_start = -1;
        }
    }
}
