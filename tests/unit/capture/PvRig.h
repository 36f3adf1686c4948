#pragma once

#include "Rig.h"

namespace rtloop::test {

using Numbers = std::vector<double>;

/// With the nodes' own PVs, and the publisher's updates.
struct PvRig : Rig {
    using Rig::Rig;

    void serve() {
        start();
        for (const auto& entry : loop.nodes())
            entry->node->addPvs(table);
    }
    void publish(bool cycling = true) {
        for (const auto& entry : loop.nodes())
            entry->node->publish({nullptr, cycling});
    }
    /// The input is the number of the cycle, from 1.
    void ramp(int cycles) {
        for (int done = 0; done < cycles; ++done) {
            device().inputs[0] += 1;
            cycle();
        }
    }
    void press(const std::string& name, double value = 1) { table.find(name)->write(Value::of(value)); }
    Value pv(const std::string& name) {
        const Reading reading = table.find(name)->read();
        return reading.slice.data ? Value::of(Numbers(reading.elements(), reading.elements() + reading.elementCount()))
                                  : reading.value;
    }
    std::int64_t count(const std::string& name) { return table.find(name)->read().count; }
    void failAndClear(const char* cause) {
        loop.gate().trip(cause);
        ramp(5);
        loop.supervisor().clearFault();
        ramp(1);
    }

    PvTable table;
};

} // namespace rtloop::test
