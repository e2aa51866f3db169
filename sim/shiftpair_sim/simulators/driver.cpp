// Streams one scenario through the harness, and writes down what comes out.
//
// Arguments: the folder of the files below, and the bytes in a beat.
// Reads  beats (each followed by a tlast byte), source_pauses, sink_pauses (a byte a cycle),
//        rounds.
// Writes data (result bytes), frames (length and last cycle), probes; exits with the verdict.
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>
#include <vector>

#include "Vharness.h"

namespace {

constexpr int QUIET = 1;  // the harness's one good verdict

// The beats between two resets. The second comes `cycles` after the last of `results` or, if none
// are awaited, after the first beat. What comes out is then dropped.
struct Round {
    uint64_t beats, results, cycles, sink_is_blocked;
};

template <typename Item = char>
std::vector<Item> read(const std::string& path) {
    std::ifstream file(path, std::ios::binary | std::ios::ate);
    std::vector<Item> items(file.tellg() / sizeof(Item));
    file.seekg(0).read(reinterpret_cast<char*>(items.data()), items.size() * sizeof(Item));
    return items;
}

template <typename Item>
bool write(const std::string& path, const std::vector<Item>& items) {
    std::ofstream file(path, std::ios::binary);
    file.write(reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item));
    return file.flush().good();
}

}  // namespace

int main(int count, char** arguments) {
    const std::string folder = std::string(arguments[1]) + "/";
    const size_t width = std::atoi(arguments[2]);
    const auto beats = read(folder + "beats");
    const auto source_pauses = read(folder + "source_pauses");
    const auto sink_pauses = read(folder + "sink_pauses");
    const auto rounds = read<Round>(folder + "rounds");
    std::vector<char> data;
    std::vector<uint64_t> frames, probes;

    VerilatedContext context;
    context.commandArgs(count, arguments);
    Vharness top(&context);
    const auto clock = [&](bool level) {
        top.clk = level;
        top.eval();
    };

    size_t stop = 0, frame_start = 0;
    for (const Round& round : rounds) {
        top.c0_rst = 1;
        top.c0_s_axis_tvalid = 0;
        clock(0);
        clock(1);
        top.c0_rst = 0;

        size_t next = stop;
        stop += round.beats * (width + 1);
        uint64_t due = round.results;
        // The last round goes on until the harness finds the core quiet.
        uint64_t left = &round == &rounds.back() ? UINT64_MAX : round.cycles;
        bool offering = false;
        for (uint64_t cycle = 0, origin = 0; left && !top.c0_verdict && !context.gotFinish();
             ++cycle) {
            if (!offering && next < stop && !source_pauses[cycle % source_pauses.size()]) {
                std::memcpy(&top.c0_s_axis_tdata, &beats[next], width);
                top.c0_s_axis_tlast = beats[next + width];
                next += width + 1;
                offering = true;
            }
            top.c0_s_axis_tvalid = offering;
            // An idle bus may hold anything.
            if (!offering) {
                std::memset(&top.c0_s_axis_tdata, cycle * 0x9d, width);
                top.c0_s_axis_tlast = cycle >> 1 & 1;
            }
            // A blocked sink would stop the harness's count of quiet cycles for a core that hangs.
            top.c0_m_axis_tready = !(round.sink_is_blocked && top.c0_started) &&
                                   !sink_pauses[cycle % sink_pauses.size()];
            clock(0);

            // The first round's cycles count from its first beat, and later ones from their reset.
            if (!top.c0_started && &round == &rounds.front()) origin = cycle;
            if (top.c0_s_axis_tready) offering = false;
            if (top.c0_started && !due) --left;
            if (round.results && top.c0_probe) probes.push_back(top.c0_probe);
            if (round.results && top.c0_m_axis_tvalid && top.c0_m_axis_tready) {
                const char* beat = reinterpret_cast<const char*>(&top.c0_m_axis_tdata);
                data.insert(data.end(), beat, beat + width);
                if (top.c0_m_axis_tlast) {
                    frames.insert(frames.end(), {data.size() - frame_start, cycle - origin});
                    frame_start = data.size();
                    if (due) --due;
                }
            }
            clock(1);
        }
        if (context.gotFinish() || due || top.c0_verdict > QUIET) break;
    }
    top.final();
    const bool written = write(folder + "data", data) && write(folder + "frames", frames) &&
                         write(folder + "probes", probes);
    return written ? top.c0_verdict : 255;
}
