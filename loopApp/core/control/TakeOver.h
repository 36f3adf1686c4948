#pragma once

#include "LeastMove.h"

namespace rtloop {

/// Bumpless transfer: sets a circuit's controllers and filters so that its ends go on from where they are.
class TakeOver {
public:
    TakeOver(RestModel& model, LeastMove& solver, const Circuits& circuits);

    /// Finds which controllers have a say, and tells them.
    void survey(const Circuit& circuit) noexcept;
    /// Whether a controller, or a slew limit that is switched on, reaches this output.
    bool isGuided(const Circuit& circuit, std::size_t offset) noexcept;

    /// After a cycle in which the outputs were held. Returns false if it needs another such cycle.
    bool solve(const Circuit& circuit) noexcept;
    /// Has the controllers that are idle show where they would start from. It does not iterate, so nothing can diverge.
    void track(const Circuit& circuit, bool isDriven) noexcept;
    /// After a cycle that drove the outputs: notes what a later guess starts from.
    void remember(const Circuit& circuit, const double* values) const noexcept;

private:
    struct Target {
        const End* end;
        std::uint32_t place;
        double value;
    };

    void findLive() noexcept;
    void classify() noexcept;
    bool isDetermined() noexcept;
    double targetOf(const End& end, bool isIdle) const noexcept;
    void chooseTargets(bool isIdle) noexcept;
    void weigh(unsigned stage) noexcept;
    double shareLeft() const noexcept;
    double miss() const noexcept;
    bool isMet() const noexcept;
    bool approach(const RestModel::Trial& trial) noexcept;
    void solveStage(unsigned stage) noexcept;
    void apply() noexcept;

    RestModel& model_;
    LeastMove& solver_;
    const Circuit* circuit_ = nullptr;
    std::vector<Target> targets_;
    /// By root.
    std::vector<std::uint32_t> leaders_;
    std::vector<double> savedMoves_;
    bool ranOut_ = false;
};

} // namespace rtloop
