#include <rtloop/engine/Io.h>

#include "KnowsItsNans.h"
#include "QueuedInputs.h"
#include "UdpIntake.h"
#include "UdpOutlet.h"

namespace rtloop::udp {

class UdpIo final : public Io, public GuardedSender, public QueuedInputs, public KnowsItsNans {
    void declare(Declaration& node) override {
        settings_.declare(node);
        intake_.declareOptions(node);
        startup_ = toNanos(node.option("startup", Spec::number(2).unit("s").range(0, 600),
                                       "How long iocInit may wait for the first fresh inputs")
                               .number);
        const Value dtFrom = node.option("dtFrom", Spec::choice({"arrival", "rate"}),
                                         "A trigger's time step: the time between its packets, or the loop's period "
                                         "for each, which keeps the network's jitter out of the control law");
        const bool isSteady = dtFrom.integer() == 1;
        steadyStep_ = isSteady ? node.loop.period() : 0;
        node.output(unreachable_, "unreachable", "1 for 4 s after a packet was refused").alarmsWhenSet(Severity::Major);
        std::vector<std::string> pvNames = Counts::pvNames();
        pvNames.emplace_back(Rejection::pvName);
        const Layouts layouts(node, Intake::mostBytes, pvNames);
        intake_.declareSignals(node, layouts, settings_.from);
        outlet_.declare(node, layouts);

        receives_ = !layouts.rx.empty();
        sends_ = !layouts.tx.empty();
        unreachable_.resize(sends_ ? 1 : 0);
        hearsItself_ = settings_.hearsItself();
        isTrigger_ = node.isTrigger();
        spins_ = node.loop.wait == WaitMode::Spin;
        node.canTrigger = node.preparesOffline = true;
        node.check([this, &node, isSteady](const Values&) {
            settings_.check(node.options, receives_, sends_);
            intake_.check(node.options);
            if (isTrigger_ && !receives_)
                throw Error("a trigger needs packets: give listen= and rx=");
            if (isSteady && !(isTrigger_ && steadyStep_ != 0))
                throw Error("dtFrom=rate needs a loop with trigger= naming this device, and with a rate=");
        });
    }

    void prepare(Setup& setup) override { owner_ = setup.owner(); }
    void keepNotesIn(GuardianNotes& notes, bool isGuardian) noexcept override {
        outlet_.keepNotesIn(notes, isGuardian);
    }

    void open() override {
        if (sends_)
            outlet_.open(owner_);
        if (receives_)
            listener_ =
                std::make_unique<Listener>(settings_, intake_.room(), hearsItself_ || intake_.tellsSendersApart());
    }

    /// Only a loop that runs listens. A guardian and an invalid loop never come here, and so leave the port alone.
    void start() override {
        listen();
        const Nanos end = MonotonicClock::now() + startup_;
        for (Nanos now = MonotonicClock::now(); receives_ && now < end; now = MonotonicClock::now()) {
            // The peer may only ever answer.
            if (sends_)
                outlet_.write(false);
            for (const Nanos next = std::min(now + longestWait / 2, end); now < next; now = MonotonicClock::now()) {
                listener_->sleepUntil(std::min(next, intake_.deadline()));
                takeWhatHasCome(MonotonicClock::now());
                if (intake_.show(listener_->lookedAt()))
                    return outlet_.start();
            }
        }
        outlet_.start();
    }

    void listen() {
        if (!receives_)
            return;
        intake_.start();
        withContext("listen=" + settings_.listen.text(), [&] { listener_->bind(settings_); });
    }

    void close() noexcept override {
        listener_.reset();
        outlet_.close();
    }

    void recover() override {
        listener_.reset();
        outlet_.abandon();
        open();
        listen();
        outlet_.start();
    }

    [[gnu::hot]] Waited waitForTick(Nanos timeout, Tick& tick) override {
        intake_.keep();
        const Nanos end = MonotonicClock::now() + timeout / 2;
        for (Nanos before = noTime;;) {
            const Nanos due = intake_.owesATick() ? 0 : std::min(intake_.deadline(), outlet_.owedAt());
            // The usual wait is one system call, which returns with the packet.
            const bool isUsual = due == Intake::never;
            if (RTLOOP_RARELY(!isUsual) && !spins_) {
                listener_->sleepUntil(std::min(due, end));
                before = MonotonicClock::now();
            }
            if (RTLOOP_RARELY(!absorb(isUsual ? listener_->takeOne(!spins_) : listener_->look(), before)))
                return Waited::Failed;
            const Nanos now = before = listener_->lookedAt();
            if (RTLOOP_USUALLY(intake_.takeTick(now, tick))) {
                if (steadyStep_ != 0)
                    tick.step = steadyStep_ * static_cast<Nanos>(1 + tick.missed);
                return Waited::Tick;
            }
            if (now >= outlet_.owedAt() && !send(false))
                return Waited::Failed;
            // Another sleep would begin its time anew, and foreign packets could so stretch the wait.
            if (now >= end || (isUsual && !spins_ && intake_.deadline() == Intake::never))
                break;
            intake_.keep();
        }
        // With no cycle, the PVs must still show that the inputs grow old.
        show(listener_->lookedAt());
        return Waited::TimedOut;
    }

    void keepUp() noexcept override {
        if (receives_ && takeWhatHasCome(MonotonicClock::now()))
            show(listener_->lookedAt());
    }

    bool takeWhatHasCome(Nanos before) noexcept {
        intake_.keep();
        return absorb(listener_->look(), before);
    }

    /// Takes the packets of a look that began after `before`, and those that were waiting behind them. So a flood
    /// costs no more than the buffer holds.
    bool absorb(int error, Nanos before) noexcept {
        constexpr std::size_t mostPackets = 8192;
        Listener& listener = *listener_;
        const Nanos began = listener.lookedAt();
        Nanos newest = noTime;
        for (std::size_t count = 0; RTLOOP_USUALLY(error == 0); error = listener.look()) {
            for (std::size_t index = 0; index < listener.size(); ++index) {
                const Packet& packet = listener[index];
                newest = packet.arrival;
                if (RTLOOP_USUALLY(!hearsItself_ || !(packet.sender == outlet_.source())))
                    intake_.offer(packet, listener.lookedAt());
            }
            count += listener.size();
            if (RTLOOP_USUALLY(listener.isDrained()) || newest > began || count >= mostPackets) {
                intake_.pass(listener.isDrained() ? std::max(before, newest) : newest);
                return true;
            }
            intake_.keep();
        }
        return fail("receiving: ", SystemError{error});
    }

    void show(Nanos now) noexcept {
        if (receives_)
            intake_.show(now);
        if (sends_)
            unreachable_.set(outlet_.isInTrouble(now));
    }

    [[gnu::hot]] bool read(const Cycle& cycle) override {
        cycle_ = &cycle;
        const bool looks = receives_ && !isTrigger_;
        if (looks && !takeWhatHasCome(cycle.start))
            return false;
        show(looks ? listener_->lookedAt() : cycle.start);
        outlet_.echo(intake_.lastCounter());
        return true;
    }

    bool readOffline(const Cycle& cycle) override { return intake_.showOffline(cycle.start); }

    FixedText whyNan(const Output& signal, std::size_t element) const noexcept override {
        return intake_.whyNan(signal, element);
    }

    /// Another thread writes only during a fault, and so never looks at the cycle.
    [[gnu::hot]] bool write() override {
        const Cycle* const cycle = std::exchange(cycle_, nullptr);
        return !sends_ || send(cycle && !loopHasFaulted() && cycle->enabled);
    }

    bool send(bool isDriven) noexcept {
        const int error = outlet_.write(isDriven);
        return RTLOOP_USUALLY(error == 0) || fail("packets cannot be sent: ", SystemError{error});
    }

    void addPvs(PvTable& table) override {
        counts_.addPvs(table, name(), receives_, sends_);
        if (receives_)
            intake_.addPvs(table, name());
    }
    void publish(const Published&) override {
        counts_.publish();
        intake_.publish();
    }

    std::unique_ptr<Listener> listener_;
    /// From read() to the write() that follows it.
    const Cycle* cycle_ = nullptr;
    bool receives_ = false, sends_ = false, isTrigger_ = false, spins_ = false, hearsItself_ = false;
    Output unreachable_;
    Counts counts_;
    Intake intake_{counts_};
    Outlet outlet_{settings_, counts_};
    Settings settings_;
    Nanos startup_ = 0, steadyStep_ = 0;
    std::string owner_;
};

RTLOOP_NODE_TYPE(UdpIo, "udp",
                 "Fields of UDP packets, by unicast or multicast. A packet, or a frame that is gathered from several, "
                 "can clock the loop.");

} // namespace rtloop::udp
