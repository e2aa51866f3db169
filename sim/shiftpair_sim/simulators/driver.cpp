// Streams one scenario through the harness, and writes down what comes out.
//
// Arguments: the folder of the files below, and the bytes in a beat.
// Reads  beats (each followed by a tlast byte), source_pauses, sink_pauses (a byte a cycle).
// Writes data (result bytes), frames (length and last cycle), probes; exits with the verdict.
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "Vharness.h"

namespace {

std::vector<char> read(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}

template <typename Item>
bool write(const std::string& path, const std::vector<Item>& items) {
    std::ofstream file(path, std::ios::binary);
    file.write(reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item));
    return file.flush().good();
}

}  // namespace

int main(int, char** arguments) {
    const std::string folder = std::string(arguments[1]) + "/";
    const size_t width = std::atoi(arguments[2]);
    const auto beats = read(folder + "beats");
    const auto source_pauses = read(folder + "source_pauses");
    const auto sink_pauses = read(folder + "sink_pauses");
    std::vector<char> data;
    std::vector<uint64_t> frames, probes;

    VerilatedContext context;
    Vharness top(&context);
    const auto clock = [&](bool level) {
        top.clk = level;
        top.eval();
    };
    top.c0_rst = 1;
    clock(0);
    clock(1);
    top.c0_rst = 0;

    size_t next = 0, frame_start = 0;
    bool offering = false;
    for (uint64_t cycle = 0, first_beat = 0; !top.c0_verdict && !context.gotFinish(); ++cycle) {
        if (!offering && next < beats.size() && !source_pauses[cycle % source_pauses.size()]) {
            std::memcpy(&top.c0_s_axis_tdata, &beats[next], width);
            top.c0_s_axis_tlast = beats[next + width];
            next += width + 1;
            offering = true;
        }
        top.c0_s_axis_tvalid = offering;
        top.c0_m_axis_tready = !sink_pauses[cycle % sink_pauses.size()];
        clock(0);

        if (!top.c0_started) first_beat = cycle;
        if (top.c0_s_axis_tready) offering = false;
        if (top.c0_probe) probes.push_back(top.c0_probe);
        if (top.c0_m_axis_tvalid && top.c0_m_axis_tready) {
            const char* beat = reinterpret_cast<const char*>(&top.c0_m_axis_tdata);
            data.insert(data.end(), beat, beat + width);
            if (top.c0_m_axis_tlast) {
                frames.insert(frames.end(), {data.size() - frame_start, cycle - first_beat});
                frame_start = data.size();
            }
        }
        clock(1);
    }
    top.final();
    const bool written = write(folder + "data", data) && write(folder + "frames", frames) &&
                         write(folder + "probes", probes);
    return written ? top.c0_verdict : 255;
}
