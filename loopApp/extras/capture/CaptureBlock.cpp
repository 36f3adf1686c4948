#include <optional>
#include <utility>

#include <rtloop/options/Names.h>

#include "CaptureMemory.h"
#include "CaptureTriggers.h"
#include "HandsOver.h"
#include "ShotOptions.h"

namespace rtloop {

/// The loop thread only records. Triggers are found by the publisher, in the rows as they arrive.
class CaptureBlock final : public Block, public LoopPart, public HandsOver {
    enum class Waiting { Idle, Armed, Triggered };

    void declare(Declaration& node) override {
        signals_ =
            node.option("signals", Spec::text().length(1, 65536).required(), "What to record, from any node").text;
        node.options.describeLast("names such as daq.ai0 or daq.ai[0:3], separated by commas");
        node.options.shapeLast(Options::Declared::Form::Signals);
        for (const std::string& signal : signals_.empty() ? std::vector<std::string>() : split(signals_, ','))
            node.observed.emplace_back(trimmed(signal));
        samples_ = node.option("samples", Spec::integer(1000).range(2, 1e7),
                               "Cycles in a capture, and the most of a shot that the waveforms show")
                       .integer();
        const double oneSecond = node.loop.rate > 0 ? std::max(std::ceil(node.loop.rate), 100.0) : 10000;
        backlog_ =
            node.option("backlog", Spec::integer(oneSecond).range(2, 1e7),
                        "Size of the buffer to the publishing thread, in cycles. The default is a second's worth")
                .integer();
        keep_ = node.option("keep", Spec::integer(4).range(2, 32), "Number of unread post-mortems to keep").integer();
        replayable_ = node.option("replayable", Spec::flag(true), "Also record what a replay needs").flag();
        mostMegabytes_ = node.option("maxMemory", Spec::integer(256).range(1, 4096),
                                     "Refuse to start if it could need more megabytes than this")
                             .number;
        shotOptions_.declare(node);
        triggers_.declare(node, samples_, !shotOptions_.gating.gate.empty());
        node.parameter(streaming_, "streaming", Spec::flag(), "Serve every sample in Stream");
    }

    void join(Loop& loop) override {
        loop_ = &loop;
        const auto own = std::find_if(loop.nodes().begin(), loop.nodes().end(),
                                      [this](const auto& entry) { return entry->node.get() == this; });
        if ((*own)->publish == Publish::None)
            throw Error("publish=none would leave no way to read the captures");
        shotOptions_.requireGate();
        triggers_.refuseArmingIfGated();
        plan_ = std::make_unique<CapturePlan>(loop, signals_, samples_, backlog_, replayable_, shotOptions_.gating);
        sizes_ = CaptureHistory::imageSizes(loop, name(), *plan_);
        spoolWords_ = plan_->isGated() ? shotOptions_.spoolWords(*plan_, sizes_.head) : 0;
        memory_.emplace(mostWords(), mostMegabytes_, plan_->isGated());
        loop.parameters().listen([this, index = own - loop.nodes().begin()](const ParameterSet& set) {
            const Lock lock(settingsMutex_);
            newestSettings_ = set.nodes[index];
        });
        recorder_ = std::make_unique<Recorder>(loop, *plan_);
        history_ = std::make_unique<CaptureHistory>(loop, name(), *plan_, *recorder_);
        triggers_.join(loop, *plan_, *recorder_, *history_, Values(newestSettings_->values));
    }

    /// The copies that servers make for their clients are not counted.
    double mostWords() const {
        const double queues = (backlog_ + 1.0) * (plan_->slotWords() + 2);
        const double ring = static_cast<double>(plan_->mostRows()) * plan_->seriesCount;
        // A capture's head has a checkpoint and the changes too, and is put together apart.
        const double checkpoints =
            (plan_->queuedCheckpoints() + plan_->keptCheckpoints() + 4.0) * plan_->checkpointWords;
        const double changes = plan_->logsParameters() ? 6.0 * ParameterLog::mostWords(*loop_) : 0;
        const double shots =
            plan_->isGated() ? ShotSpool::mostWords(spoolWords_) + ShotCutter::mostWords(*plan_, sizes_.head) : 0;
        return queues + ring + checkpoints + changes + shots + CapturePvs::mostWords(*plan_, sizes_, keep_);
    }

    void step(const Cycle&) override { recorder_->noteInputs(); }

    void addPvs(PvTable& table) override {
        const auto addButton = [&](const char* suffix, auto action) {
            table.addButton(name() + suffix, [this, action] {
                const Lock lock(mutex_);
                action();
            });
        };
        addButton(":Arm", [this] { triggers_.arm(); });
        addButton(":Disarm", [this] { triggers_.disarm(); });
        addButton(":Trigger", [this] { triggers_.force(); });
        addButton(":Release", [this] { pvs_->release({}); });
        // It runs out by itself, so clients need not know of each other, and one that is killed leaves nothing on.
        addButton(":KeepStreaming", [this] { streamUntil_ = MonotonicClock::now() + 5 * second; });
        const auto releaseSaved = [this](const Value& number) {
            const Lock lock(mutex_);
            pvs_->release(number.integer());
        };
        table.add(name() + ":Saved", Pv::Type::Int32, releaseSaved).set(0.0);
        state_ = &table.add(name() + ":State", Pv::Type::Int32);
        table.add(name() + ":Gated", Pv::Type::Int32).set(plan_->isGated() ? 1.0 : 0.0);
        lost_ = &table.add(name() + ":Lost", Pv::Type::Int64);
        pvs_ = std::make_unique<CapturePvs>(table, name(), *plan_, sizes_, keep_);
        if (!plan_->isGated())
            return;
        spool_ = std::make_unique<ShotSpool>(table, name(), spoolWords_, mutex_);
        cutter_ = std::make_unique<ShotCutter>(*loop_, *plan_, *history_, *spool_, *pvs_);
    }

    void expectExit() noexcept override { isExiting_ = true; }

    void publishLast() override {
        if (cutter_)
            update(true, true);
    }

    bool isAwaited() override {
        const Lock lock(mutex_);
        return spool_ && spool_->isFollowed();
    }

    void publish(const Published& loop) override { update(loop.valid, false); }

    void update(bool isCycling, bool isLast) {
        const Lock lock(mutex_);
        {
            const Lock settingsLock(settingsMutex_);
            settings_ = newestSettings_;
        }
        triggers_.use(settings_);
        const bool cycledTwice = loop_->runner().cycleCount() - cyclesSeen_ >= 2;
        // In this order, so that every fault which the rows show is counted.
        const std::size_t rows = recorder_->rows.size();
        const unsigned faultsBefore = std::exchange(faults_, loop_->supervisor().faultCount());
        cyclesSeen_ = loop_->runner().cycleCount();
        if (cutter_)
            cutter_->expectRows();
        takeRows(rows);

        // No row has shown this fault for a whole update, so none may ever come.
        triggers_.takeFaults(faultsBefore, *pvs_);
        // A loop that cycles and records nothing is a replay that has ended.
        const bool hasStopped = isLast || (rows == 0 && (cycledTwice || !isCycling));
        if (hasStopped)
            triggers_.finishEarly(*pvs_);
        if (cutter_) {
            if (hasStopped)
                cutter_->cutShort(isLast ? "by the IOC's exit" : "when the cycles stopped");
            cutter_->flush();
            spool_->publish(isLast);
        }

        const bool isFilling = triggers_.isFilling() || (cutter_ && cutter_->isInAShot());
        const Waiting waiting = isFilling                        ? Waiting::Triggered
                                : triggers_.isArmed() || cutter_ ? Waiting::Armed
                                                                 : Waiting::Idle;
        state_->set(static_cast<double>(waiting));
        lost_->setCount(history_->lost());
        pvs_->publish();
    }

    void takeRows(std::size_t count) {
        std::optional<CaptureImage> piece;
        if (count != 0 && (settings_->values[streaming_.index()].flag() || MonotonicClock::now() < streamUntil_)) {
            const Recording recording = history_->describeStream(count);
            piece.emplace(packHead(recording).size() + count * recording.seriesCount() + 1).begin(recording);
        }
        for (std::size_t index = 0; index < count; ++index) {
            const Sample sample = history_->advance();
            if (piece)
                history_->streamNewest(*piece, index);
            if (cutter_)
                cutter_->take(sample, isExiting_);
            triggers_.takeRow(sample, std::min<Word>(sample.faults, faults_), *pvs_);
        }
        if (piece) {
            piece->seal();
            pvs_->stream(*piece);
        }
    }

    std::string signals_;
    std::size_t samples_ = 0, backlog_ = 0, keep_ = 0;
    bool replayable_ = false;
    double mostMegabytes_ = 0;
    ShotOptions shotOptions_;
    std::optional<CaptureMemory> memory_;
    Parameter streaming_;

    Loop* loop_ = nullptr;
    std::unique_ptr<CapturePlan> plan_;
    ImageSizes sizes_{};
    std::size_t spoolWords_ = 0;
    std::atomic<bool> isExiting_{false};
    std::unique_ptr<Recorder> recorder_;

    Mutex settingsMutex_;
    std::shared_ptr<const NodeValues> newestSettings_;

    /// Between the publisher and the buttons, for all that follows.
    Mutex mutex_;
    std::shared_ptr<const NodeValues> settings_;
    std::unique_ptr<CaptureHistory> history_;
    std::unique_ptr<CapturePvs> pvs_;
    /// Both are null without a gate.
    std::unique_ptr<ShotSpool> spool_;
    std::unique_ptr<ShotCutter> cutter_;
    Pv* state_ = nullptr;
    Pv* lost_ = nullptr;
    CaptureTriggers triggers_;
    Nanos streamUntil_ = 0;
    unsigned faults_ = 0, cyclesSeen_ = 0;
};

RTLOOP_NODE_TYPE(
    CaptureBlock, "capture",
    "Records signals at the full rate, around a trigger or in shots, and leaves a post-mortem of every fault.");

} // namespace rtloop
