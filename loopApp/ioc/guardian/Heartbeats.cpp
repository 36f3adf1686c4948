#include "Heartbeats.h"

namespace rtloop {

std::vector<bool> findHeartbeats(const Program& program) {
    std::vector<bool> beats(program.signalCount());
    for (const auto& entry : program.nodes()) {
        if (!entry->block())
            continue;
        // The inputs' elements, one after the other; and the same without those that are plain numbers.
        std::vector<bool> all, signals;
        for (const InputSpec& spec : entry->declaration.inputs) {
            for (std::size_t index = 0; index < spec.input->size(); ++index) {
                all.push_back(beats[spec.input->offset(index)]);
                if (!spec.parameter)
                    signals.push_back(all.back());
            }
        }
        const bool hasOnlyBeats = !signals.empty() && std::find(signals.begin(), signals.end(), false) == signals.end();
        for (const OutputSpec& spec : entry->declaration.outputs) {
            const bool isJoined = spec.flow == OutputSpec::Flow::Joined && spec.output->size() == all.size();
            // A flag, such as an interlock's, says something about its input and does not carry it on.
            const bool carries = hasOnlyBeats && spec.flow != OutputSpec::Flow::None && !spec.isControl;
            for (std::size_t index = 0; index < spec.output->size(); ++index)
                beats[spec.output->offset() + index] = spec.isHeartbeat || (isJoined ? all[index] : carries);
        }
    }
    return beats;
}

} // namespace rtloop
