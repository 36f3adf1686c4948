#pragma once

#include "Guidance.h"
#include "Purposes.h"

namespace rtloop {

/// Finds, after a cycle's writes, whatever kept a tone from going round the loop unchanged. It looks at the way: each
/// element that the tone reaches, and that leads back to where the tone is added. Nothing is known of the world
/// outside, so any output of a device may act on any input.
class LimitWatch {
public:
    enum class Cause : std::uint32_t { None, Limit, Rail, Stale, Transfer, Idle };
    struct alignas(8) Finding {
        explicit operator bool() const noexcept { return cause != Cause::None; }

        Cause cause = Cause::None;
        std::uint32_t offset = 0;
    };

    LimitWatch(const NodeEntries& nodes, const NodeEntry& injector, const SignalStore& store, std::size_t signalCount,
               Relations& relations, Guidance& guidance, Footprint& footprint);

    /// Loop thread, for a new measurement.
    void restart() noexcept {
        surveysDue_ = surveysPerChange;
        hasWay_ = false;
    }
    /// Loop thread, in afterCycle(). The tone is added at the offset `from`, and comes back at `to`.
    Finding check(std::size_t from, std::size_t to) noexcept;

    /// Any thread. As in "daq.ai0 was at a rail".
    std::string describe(Finding finding) const;

private:
    using Facts = std::uint8_t;
    static constexpr Facts reached = Tone::reached, leadsBack = 2, onTheWay = reached | leadsBack;
    /// Its sources have been told that they lead back.
    static constexpr Facts followed = 4;
    static constexpr Facts mayLimit = 8;
    /// A controller hears only in the next cycle that it has lost or gained its say.
    static constexpr int surveysPerChange = 2;

    bool lawMayHaveChanged() const noexcept;
    void survey(std::size_t from, std::size_t to) noexcept;
    template <typename Visit>
    void forEachSource(const NodeEntry& node, const OutputSpec& output, std::size_t index, Visit visit) noexcept;
    template <typename Visit>
    void forEachCrossing(Visit visit) const noexcept;
    /// Elements that one uses: all of them, or those whose `mask` is not 0.
    struct Sources {
        std::size_t offset;
        std::size_t count = 1;
        const double* mask = nullptr;
    };
    bool tellLeadsBack(const Sources& sources) noexcept;
    bool isAnyReached(const Sources& sources) const noexcept;
    bool spreadBack() noexcept;
    bool spreadForward() noexcept;
    void chooseElements() noexcept;

    bool has(std::size_t offset, Facts facts) const noexcept { return (facts_[offset] & facts) == facts; }
    /// Returns whether that was news.
    bool add(std::size_t offset, Facts facts) noexcept {
        const bool isNew = !has(offset, facts);
        facts_[offset] |= facts;
        return isNew;
    }

    Finding find() noexcept;
    Finding findMark() const noexcept;
    Finding findAtOutputs() const noexcept;
    Cause causeAt(const NodeEntry& block, const OutputSpec& output, std::size_t index) noexcept;
    Cause causeIn(const Relation::Control& control, std::size_t offset) noexcept;

    const NodeEntries& nodes_;
    const NodeEntry& injector_;
    const SignalStore& store_;
    Relations& relations_;
    Guidance& guidance_;
    /// The world outside counts as one more element, after the signals.
    const std::size_t outside_;
    std::vector<Facts> facts_;
    /// Each element's Regime::branch at the last survey.
    std::vector<std::uint16_t> branches_;
    int surveysDue_ = surveysPerChange;
    bool hasWay_ = false;
};

/// Its tone goes round the closed loop, where any limit spoils it. Only a loop with one gets a LimitWatch.
class Injector : public Exciting {
public:
    std::unique_ptr<LimitWatch> watch;

protected:
    ~Injector() = default;
};

} // namespace rtloop
