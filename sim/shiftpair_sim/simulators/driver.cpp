// Streams one scenario through the harness, and writes down what comes out.
//
// Arguments: the folder of the files below, and the fields of `Settings`.
// Reads  beats (each followed by a tlast byte), source_pauses, sink_pauses, rounds.
// Writes data (result bytes), samples and results (a `Frame` each), probes; exits with the verdict.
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

struct Settings {
    uint64_t beat_bytes, one_at_a_time, sink_waits, impatient, unbroken, sink_blocked_cycles;
};

// The cycles of a frame's first and last beats, and its length.
struct Frame {
    int64_t first, last, bytes;
};

// The frames that pass a port.
struct Monitor {
    std::vector<Frame> frames;
    Frame open{};

    void beat(int64_t cycle, int64_t bytes, bool last) {
        open = {open.bytes ? open.first : cycle, cycle, open.bytes + bytes};
        if (last) frames.push_back(open), open = {};
    }
};

// So many cycles of going on, so many of pausing, and so on, and then over again.
struct Pauses {
    const std::vector<uint64_t>& runs;
    uint64_t begun = 0, left = 0;

    bool next() {
        if (runs.empty()) return false;
        while (!left) left = runs[begun++ % runs.size()];
        --left;
        return begun % 2 == 0;
    }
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
    const auto number = [&](int place) { return std::strtoull(arguments[place], nullptr, 10); };
    const Settings settings{number(2), number(3), number(4), number(5), number(6), number(7)};
    const size_t width = settings.beat_bytes;
    const auto beats = read(folder + "beats");
    const auto source_runs = read<uint64_t>(folder + "source_pauses");
    const auto sink_runs = read<uint64_t>(folder + "sink_pauses");
    const auto rounds = read<Round>(folder + "rounds");
    std::vector<char> data;
    std::vector<uint64_t> probes;
    Monitor samples, results;

    VerilatedContext context;
    context.commandArgs(count, arguments);
    Vharness top(&context);
    const auto clock = [&](bool level) {
        top.clk = level;
        top.eval();
    };

    top.c0_one_at_a_time = settings.one_at_a_time;
    top.c0_sink_waits = settings.sink_waits;
    top.c0_impatient = settings.impatient;
    top.c0_unbroken = settings.unbroken;
    size_t stop = 0;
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
        Pauses source{source_runs}, sink{sink_runs};
        for (uint64_t cycle = 0, origin = 0; left && !top.c0_verdict && !context.gotFinish();
             ++cycle) {
            if (!source.next() && !offering && next < stop) {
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
            const bool blocked = settings.sink_blocked_cycles &&
                                 (!top.c0_started || cycle < origin + settings.sink_blocked_cycles);
            top.c0_m_axis_tready = !sink.next() && !round.sink_is_blocked && !blocked;
            clock(0);

            // The first round's cycles count from its first beat, and later ones from their reset.
            if (!top.c0_started && &round == &rounds.front()) origin = cycle;
            if (top.c0_started && !due) --left;
            if (offering && top.c0_s_axis_tready) {
                if (round.results) samples.beat(cycle - origin, width, top.c0_s_axis_tlast);
                offering = false;
            }
            uint64_t shown[sizeof top.c0_probe / sizeof(uint64_t)];
            std::memcpy(shown, &top.c0_probe, sizeof shown);
            for (const uint64_t word : shown)
                if (round.results && word) probes.push_back(word);
            if (round.results && top.c0_m_axis_tvalid && top.c0_m_axis_tready) {
                const char* beat = reinterpret_cast<const char*>(&top.c0_m_axis_tdata);
                data.insert(data.end(), beat, beat + width);
                results.beat(cycle - origin, width, top.c0_m_axis_tlast);
                if (top.c0_m_axis_tlast && due) --due;
            }
            clock(1);
        }
        if (context.gotFinish() || due || top.c0_verdict > QUIET) break;
    }
    top.final();
    const bool written = write(folder + "data", data) && write(folder + "probes", probes) &&
                         write(folder + "samples", samples.frames) &&
                         write(folder + "results", results.frames);
    return written ? top.c0_verdict : 255;
}
