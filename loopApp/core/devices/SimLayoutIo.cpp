#include <rtloop/options/Names.h>

#include "Decoder.h"
#include "Encoder.h"
#include "SimIo.h"

namespace rtloop {

/// The plant of `sim` behind the signals of a layout. No bytes are made.
class SimLayoutIo final : public SimIo {
    void declareChannels(Declaration& node, double /*range*/, bool /*quantise*/) override {
        constexpr std::size_t mostBytes = 16 << 20;
        const Value senders = node.option("senders", Spec::integer(1).range(1, mostChannels),
                                          "Number of senders, as listed in udp's `from`");
        const Value zeros = node.option("zeros", Spec::text(), "The device's other signals, which stay at 0");
        for (const std::string& name : zeros.text.empty() ? std::vector<std::string>() : split(zeros.text, ',')) {
            requireIdentifier(std::string(trimmed(name)), "signal");
            node.output(zeros_.emplace_back(), std::string(trimmed(name)), "Always 0");
        }
        const Layouts layouts(node, mostBytes);
        decoder_.declare(node, layouts, senders.integer());
        encoder_.declare(node, layouts);
        sensors_ = node.sensors;
        actuators_ = node.actuators;
        node.runsOffline = false;
        node.check([this](const Values&) {
            if (widthOf(sensors_) != inputs_ || widthOf(actuators_) != outputs_)
                throw Error("its layouts need inputs=" + std::to_string(widthOf(sensors_)) +
                            " and outputs=" + std::to_string(widthOf(actuators_)));
        });
    }

    template <typename Groups>
    static std::size_t widthOf(const Groups& groups) {
        std::size_t width = 0;
        for (const auto* group : groups)
            width += group->size();
        return width;
    }

    bool read(const Cycle& cycle) override {
        if (cycle.missed != 0 || cycle.afresh)
            catchUp(cycle);
        const double* raw = adc_.data();
        for (Sensors* group : sensors_)
            group->setAll(std::exchange(raw, raw + group->size()));
        return readOffline(cycle);
    }

    bool readOffline(const Cycle& cycle) override { return decoder_.finishOffline(cycle.start); }

    bool write() override {
        double* raw = dac_.data();
        for (const Actuators* group : actuators_)
            group->copyTo(std::exchange(raw, raw + group->size()));
        return true;
    }

    void linearize(const std::vector<LinearForm::Id>&, const std::vector<LinearForm::Id>&, LinearForm&) const override {
        throw Error(name() + ": its plant runs only in an IOC. Give one in plant=");
    }

    Decoder decoder_;
    Encoder encoder_;
    std::vector<Sensors*> sensors_;
    std::vector<Actuators*> actuators_;
    std::deque<Output> zeros_;
};

RTLOOP_NODE_TYPE(SimLayoutIo, "simLayout",
                 "A `sim` whose channels are the fields of layouts, in their order, with counters and flags last. "
                 "[`stand_ins`](testing.md#the-fixture) puts it in the place of a device that has `rx` or `tx`.");

} // namespace rtloop
