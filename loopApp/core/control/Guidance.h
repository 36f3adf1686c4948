#pragma once

#include "Agenda.h"
#include "AntiWindup.h"
#include "TakeOver.h"

namespace rtloop {

/// What flows backward, after the writes: decides which circuits need what. With nothing limited, idle or taking
/// over, it does nothing but ask the inner controllers of cascades.
class Guidance {
public:
    Guidance(const NodeEntries& nodes, const Topology& topology, const SignalStore& store, std::size_t signalCount,
             Relations& relations, Footprint& footprint);

    // During a cycle, these say what is to be done after it.

    void noteLimit(std::size_t offset) noexcept {
        if (const std::uint32_t number = circuits_.numberAt(offset); number != Circuits::none)
            makeDue(number).isLimited = true;
    }
    /// An output was held, since its source has jumped. Returns false if nothing guides that output.
    bool noteJump(std::size_t offset) noexcept;
    /// The first cycle that drives the outputs has begun.
    void noteEnable() noexcept;
    /// What a block uses may have changed.
    void noteChange(const Declaration& block) noexcept;
    /// ClearFault has made the controllers forget what they were told.
    void noteReset() noexcept;

    /// A block has been stopped, started or put back: it has had no say, and knows of no limit.
    void noteRestart(const Declaration& block) noexcept;
    /// After that: only the controllers that run are asked what they can follow.
    void noteRunning() noexcept;

    /// Whether this controller was last told of a limit behind it.
    bool isRestrained(std::size_t offset) const noexcept {
        const auto* const state = circuits_.stateAt(offset);
        return state && state->side != 0;
    }
    /// It lies behind a controller, and nothing that it gives reaches an output.
    bool isIdle(std::size_t offset) const noexcept {
        const auto* const state = circuits_.stateAt(offset);
        return state && !state->isLive;
    }

    /// Returns whether it has worked on a transfer, and so may have given outputs a fade.
    bool finishCycle(bool isDriven) noexcept {
        if (RTLOOP_USUALLY(circuits_.all.empty()))
            return false;
        guide(isDriven);
        return std::exchange(hasTakenOver_, false);
    }

    std::vector<Declaration::StateRegion> state();

private:
    /// Whether any circuit has such a need.
    struct State {
        bool isDue = true;
        bool hasIdle = false;
        bool hasGuesses = false;
        std::uint16_t turn = 0;
        std::size_t nextTracked = 0;
    };

    Circuit::State& makeDue(std::size_t number) noexcept {
        agenda_.add(number);
        state_.isDue = true;
        return circuits_.stateOf(number);
    }
    bool isGuided(std::size_t number, std::size_t offset) noexcept;
    void guide(bool isDriven) noexcept;
    void serveAgenda(bool isDriven) noexcept;
    std::size_t countTurns() noexcept;
    void findEvents() noexcept;
    void askInnerControllers(bool isDriven) noexcept;
    [[gnu::noinline]] void serve(std::size_t number, bool isDriven, bool mayWait) noexcept;
    bool hasJumpedAtLimit(const Circuit& circuit) const noexcept;
    bool restrain(std::size_t number) noexcept;
    void release(const Circuit& circuit) noexcept;
    void takeOver(const Circuit& circuit) noexcept;
    void track(bool isDriven) noexcept;

    const SignalStore& store_;
    Circuits circuits_;
    Agenda agenda_;
    LastDriven lastDriven_;
    RestModel model_;
    Chains chains_;
    LeastMove solver_;
    AntiWindup antiWindup_;
    TakeOver takeOver_;
    std::vector<const End*> cascades_;
    std::vector<bool> isControlled_;
    /// For the other ends, as found in the cycle that `foundIn_` has for their circuit.
    std::vector<bool> isGuided_;
    std::vector<std::uint64_t> foundIn_;
    std::uint64_t cycle_ = 1;
    /// Some circuit is no chain, and so may have to wait for its turn.
    bool takesTurns_ = false;
    State state_;
    bool hasTakenOver_ = false;
};

} // namespace rtloop
