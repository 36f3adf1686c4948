#pragma once

#include "GraphLoop.h"

namespace rtloop::test {

/// A random law from controllers to some outputs. The loop is open, so that a test decides every error. Each
/// controller's sign is such that a positive error raises the outputs.
struct CommandGraph {
    struct Controller {
        std::string name;
        bool isPid;
        int width;
        /// Of its measurement.
        int firstInput;
        double kp, ki;
        /// Its setpoint is another controller's output, or a ramp.
        bool isInner;
        /// The switches, and their choices, that give it a say.
        std::vector<std::pair<std::size_t, int>> selectedBy;
    };
    struct Switch {
        std::string name;
        /// The last is a constant, and the one before it a measurement.
        int choices;
        double constant;
        int selected = 0;
    };
    /// A parameter that may change with no bump.
    struct Knob {
        std::string node, parameter;
        Value first, second;
    };

    /// With `isWired`, its gains are signals, and it has holds.
    CommandGraph(Draft& draft, Dice& dice, bool isWired);

    std::vector<Controller> controllers;
    std::vector<Switch> switches;
    std::vector<Knob> knobs;
    /// Each follows its input while it has the first value.
    std::vector<Knob> holds;
    /// Inputs that must do no harm.
    std::vector<int> maskedInputs;
    int firstOutput = 0, outputs = 0;
    /// The switch that drives the outputs directly, or -1.
    int lastSwitch = -1;
    bool hasRamp = false;
    /// Cycles that pure delays and blocks that say nothing may add to an answer.
    int lag = 0;
    /// Every value of the outputs has a steady state, which the engine is told how to find.
    bool isInvertible = true;
    /// It has a slow filter or a slew limit.
    bool isSluggish = false;
    /// It has a block that says nothing, and is not linear.
    bool hasSilentBend = false;

private:
    std::string build(int depth, int width, double sign);
    std::string addController(int width, double sign, bool mayBeInner);
    std::string addFilter(const std::string& in, int width, bool mayAddTones = true);
    std::string addShaper(int depth, int width, double sign);
    std::string addJunction(int depth, int width, double sign);
    std::string out(const std::string& type, const std::string& options) { return draft_.add(type, options) + ".out"; }
    /// Of a number, or of a signal that has its value. `knob` is then that signal's.
    std::string gainOf(double value, int width, Knob& knob);
    void addOutputs();

    Draft& draft_;
    Dice& dice_;
    bool isWired_;
    std::vector<std::pair<std::size_t, int>> selectedBy_;
};

/// Every controller's error is this less its measurement.
constexpr double setpoint = 0.5;

std::vector<double> diagonal(int width, double value);
std::string listed(const std::vector<double>& numbers);

} // namespace rtloop::test
