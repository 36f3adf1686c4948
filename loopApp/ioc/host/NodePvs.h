#pragma once

#include "Loop.h"

namespace rtloop {

/// The PVs of a closed loop's signals and parameters, as its nodes declared them.
class NodePvs {
public:
    NodePvs(PvTable& table, Loop& loop);

    void publish(const Interval::Latest& latest, bool fresh);

private:
    struct SignalPv {
        Pv* pv;
        std::size_t offset;
        std::size_t width;
        Severity whenSet;
        /// Null unless the signal is what was last written to a device.
        const Device* writtenTo;
        bool wasValid = false;
        Marks marks = 0;
    };
    struct Readback {
        Pv* pv;
        std::size_t node;
        std::size_t parameter;
    };

    void addParameter(std::size_t node, const ParameterSpec& parameter);
    void addSignal(const NodeEntry& entry, const OutputSpec& output);
    static void publishSignal(const SignalPv& signal, const Interval::Latest& latest, bool valid);
    void publishReadbacks(std::uint64_t generation);

    PvTable& table_;
    Loop& loop_;
    std::vector<SignalPv> signals_;
    std::vector<Readback> readbacks_;
    std::vector<double> signalsShown_;
    std::uint64_t generationShown_ = 0;
};

} // namespace rtloop
