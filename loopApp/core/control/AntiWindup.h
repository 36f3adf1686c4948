#pragma once

#include "Conditioning.h"

namespace rtloop {

/// Passes a circuit's limits back to its controllers. It takes back what they integrated into a limit, and brings
/// them to its edge as soon as they turn away from it. docs/architecture.md gives the rules and their reasons.
class AntiWindup {
public:
    AntiWindup(RestModel& model, LeastMove& solver, const Circuits& circuits);

    /// Returns whether any limit acts.
    bool restrain(const Circuit& circuit) noexcept;
    /// A cheap stand-in for some cycles, where a lone controller goes on pushing into the limit that was found for
    /// it. Returns false, having done nothing, in any other case.
    bool keepHolding(const Circuit& circuit) noexcept;

private:
    /// A limit that an element would be beyond, at rest.
    struct Wall {
        enum class Kind {
            Clamp,
            /// It moves on by itself.
            Slew,
            /// The output follows in part, so a jump to the edge would show.
            Fade,
            /// That of a controller behind it.
            Cascade,
            /// Where a limit behind a block that says nothing is thought to be met.
            Guess,
            /// Nothing that the element does makes a difference.
            Deaf,
            /// A controller behind it is limited, in a direction that it cannot tell.
            Stuck
        };

        std::uint32_t place;
        Kind kind;
        /// 1 if the element is above the edge, or -1.
        double side;
        double edge;
        /// These are counted outwards: how far it is beyond; what the controllers added in this cycle; their
        /// proportional and derivative terms; the latter alone.
        double excess;
        double push = 0;
        double transient = 0;
        double derivative = 0;

        bool isFixed() const noexcept { return kind == Kind::Clamp || kind == Kind::Cascade || kind == Kind::Guess; }
    };
    /// What the walls that depend on one root ask of it.
    struct Verdict {
        /// It still moves an output that is not limited.
        bool isFree = false;
        const Wall* wall = nullptr;
        double change = 0;
    };
    struct Restrained {
        int side = 0;
        double edge = NAN;
    };

    static int signOf(double value) noexcept { return (value > 0 ? 1 : 0) - (value < 0 ? 1 : 0); }
    /// What a controller has added in this cycle, less what has been taken back.
    static double pushOf(const RestModel::Point& point) noexcept {
        return point.isController ? point.control.increment + point.move : 0;
    }

    bool restrainOnce(bool countsSlews) noexcept;
    void survey(bool countsSlews) noexcept;
    void addWall(std::uint32_t place, Wall::Kind kind, double lowest, double highest) noexcept;
    void findWallsOfBlocks(bool countsSlews) noexcept;
    void findWallsOfEnds() noexcept;
    void findGuessedWalls() noexcept;
    void measureWalls() noexcept;
    double correctionFor(const Wall& wall, bool slides) const noexcept;
    void judge(bool countsSlews) noexcept;
    bool restrainLeaves() noexcept;
    bool restrainBlindly(double led) noexcept;
    void guessEdges(double led, double beyond) noexcept;
    void guessEdge(std::uint32_t place, double led, double beyond) noexcept;
    void restrainMixed() noexcept;
    void stopBySign() noexcept;
    void solveMixed(bool slides) noexcept;
    void tellControllers() noexcept;
    bool isBlind(const Wall& wall) const noexcept;
    bool isSure(const Wall& wall) const noexcept;
    bool isMixed(std::size_t root) const noexcept;

    RestModel& model_;
    LeastMove& solver_;
    Conditioning conditioning_;
    const Circuit* circuit_ = nullptr;
    std::vector<Wall> walls_;
    std::vector<Verdict> verdicts_;
    std::vector<Restrained> restrained_;
    bool isAnySlewing_ = false;
    /// No block that says nothing has a say at an end that is free.
    bool mayGuess_ = false;
};

} // namespace rtloop
