#include "CommandGraph.h"

namespace rtloop::test {

std::vector<double> diagonal(int width, double value) {
    std::vector<double> matrix(static_cast<std::size_t>(width) * width);
    for (std::size_t index = 0; index < matrix.size(); index += width + 1)
        matrix[index] = value;
    return matrix;
}

std::string listed(const std::vector<double>& numbers) {
    std::string all = "[";
    for (const double number : numbers)
        all += text(number) + " ";
    return all + "]";
}

CommandGraph::CommandGraph(Draft& draft, Dice& dice, bool isWired) : draft_(draft), dice_(dice), isWired_(isWired) {
    addOutputs();
}

/// The form goes by the width and the value, and not by the dice, so that the seeds of rare graphs keep their meaning.
std::string CommandGraph::gainOf(double value, int width, Knob& knob) {
    const std::string ramp = std::fabs(value) > 1.2 ? " ramp=0" : "";
    if (!isWired_ && width < 3)
        return text(value) + ramp;
    if (!isWired_) {
        for (Value* each : {&knob.first, &knob.second})
            *each = Value::of(std::vector<double>(width, each->number));
        return listed(knob.first.array()) + ramp;
    }
    knob.node = draft_.add("const", "value=" + text(value));
    knob.parameter = "value";
    return knob.node + ".out";
}

void CommandGraph::addOutputs() {
    const int width = dice_.oneIn(2) ? 1 : 2 + dice_.below(2);
    std::vector<std::string> sources{build(dice_.below(5), width, 1)};
    if (!switches.empty() && sources[0] == switches.front().name + ".out")
        lastSwitch = 0;
    if (dice_.oneIn(6)) {
        sources.push_back(out("gain", "in=" + sources[0] + " gain=1.5"));
        isInvertible = false;
    } else if (dice_.oneIn(5)) {
        const std::string both = "in=" + sources[0] + "," + build(dice_.below(2), width, 1);
        sources = {out("sum", both + " weights=[1 0.5]"), out("sum", both + " weights=[0.4 1]")};
        lastSwitch = -1;
    }
    outputs = width * static_cast<int>(sources.size());
    firstOutput = draft_.takeOutputs(outputs);
    for (std::size_t index = 0; index < sources.size(); ++index)
        draft_.setDevice(slice("ao", firstOutput + static_cast<int>(index) * width, width) + "=" + sources[index]);
    for (int channel = firstOutput; channel < firstOutput + outputs; ++channel) {
        const std::string name = "ao" + std::to_string(channel) + ".";
        draft_.setDevice(name + "min=" + text(dice_.between(-6, -3)) + " " + name + "max=" + text(dice_.between(3, 6)));
        draft_.setDevice(name + "safe=" +
                         (dice_.oneIn(3)   ? "hold"
                          : dice_.oneIn(3) ? "0"
                                           : text(dice_.between(-3, 3))));
        if (dice_.oneIn(4)) {
            draft_.setDevice(name + "ramp=" + text(dice_.between(40, 200)));
            hasRamp = true;
        }
        if (dice_.oneIn(6)) {
            draft_.setDevice(name + "slew=" + text(dice_.between(40, 200)));
            lastSwitch = -1;
        }
    }
}

std::string CommandGraph::build(int depth, int width, double sign) {
    if (depth == 0)
        return addController(width, sign, true);
    if (isWired_ && dice_.oneIn(4)) {
        const std::string in = "in=" + build(depth - 1, width, sign);
        std::vector<double> some(width);
        some.back() = width > 1 ? 1 : 0;
        holds.push_back(
            width == 1 && depth % 2 == 0
                ? Knob{draft_.add("hold", in + " mode=high trigger=1"), "trigger", Value::of(1.0), Value::of(0.0)}
                : Knob{draft_.add("switchoff", in), "use", Value::of(std::vector<double>(width, 1)), Value::of(some)});
        return knobs.emplace_back(holds.back()).node + ".out";
    }
    const int kind = isWired_ && dice_.oneIn(4) ? 1 : dice_.below(3);
    if (kind != 0)
        return kind == 1 ? addShaper(depth - 1, width, sign) : addJunction(depth - 1, width, sign);
    const std::size_t holdsBefore = holds.size();
    const std::string in = build(depth - 1, width, sign);
    const auto isSwitchOff = [](const Knob& hold) { return hold.parameter == "use"; };
    return addFilter(in, width, std::none_of(holds.begin() + holdsBefore, holds.end(), isSwitchOff));
}

std::string CommandGraph::addController(int width, double sign, bool mayBeInner) {
    Controller controller{"",    !dice_.oneIn(4), width, draft_.takeInputs(width), 0, sign * dice_.between(2, 5),
                          false, selectedBy_};
    controller.kp = dice_.oneIn(4) ? 0 : sign * dice_.between(0.3, 2);
    const std::string measured = slice("daq.ai", controller.firstInput, width);
    if (!controller.isPid) {
        const std::string error = out("gain", "in=" + measured + " gain=-1 offset=" + text(setpoint));
        // By kp, and not by the dice, so that the seeds of rare graphs keep their meaning.
        if (std::fabs(controller.kp) > 1.2) {
            const std::vector<double> law{controller.kp, controller.ki}, other{controller.kp + sign, controller.ki};
            controller.name = draft_.add("transferfunction", "in=" + error + " numerator=" + listed(law) +
                                                                 " denominator=[1 0] sampleTime=continuous method=zoh");
            knobs.push_back({controller.name, "numerator", Value::of(law), Value::of(other)});
            controllers.push_back(controller);
            return controller.name + ".out";
        }
        controller.name = draft_.add("statespace", "in=" + error + " a=" + listed(diagonal(width, 1)) +
                                                       " b=" + listed(diagonal(width, controller.ki * period)) +
                                                       " c=" + listed(diagonal(width, 1)) +
                                                       " d=" + listed(diagonal(width, controller.kp)));
        knobs.push_back({controller.name, "d", Value::of(diagonal(width, controller.kp)),
                         Value::of(diagonal(width, controller.kp + sign))});
        controllers.push_back(controller);
        return controller.name + ".out";
    }
    Knob knob{"", "kp", Value::of(controller.kp), Value::of(controller.kp + sign)};
    std::string options = "in=" + measured + " kp=" + gainOf(controller.kp, width, knob) + " ki=" + text(controller.ki);
    if (mayBeInner && dice_.oneIn(5)) {
        controller.isInner = true;
        std::string outer = addController(width, 1, false);
        if (dice_.oneIn(3))
            outer = addFilter(outer, width);
        options += " setpoint=" + outer;
    } else {
        options += " setpoint=" + text(setpoint);
    }
    if (dice_.oneIn(4))
        options += " kd=" + text(sign * 0.002);
    if (dice_.oneIn(4))
        options += " ff=" + text(dice_.between(-1, 1));
    if (dice_.oneIn(8)) {
        options += " min=-2.5 max=2.5";
        isInvertible = false;
    }
    controller.name = draft_.add("pid", options);
    knob.node = isWired_ ? knob.node : controller.name;
    knobs.push_back(knob);
    controllers.push_back(controller);
    return controller.name + ".out";
}

/// Its gain at rest is positive, and near 1.
std::string CommandGraph::addFilter(const std::string& in, int width, bool mayAddTones) {
    const std::string from = "in=" + in + " ";
    switch (dice_.below(12)) {
    case 0:
        return out("lowpass",
                   from + "frequency=" + text(dice_.between(20, 200)) + " order=" + text(1 + dice_.below(3)));
    case 1:
        isSluggish = true;
        return out("lowpass", from + "frequency=" + text(dice_.between(1, 4)) + " order=1");
    case 2: {
        // Not a case of its own, so that the seeds of rare graphs keep their meaning.
        const std::string notch = out("notch", from + "frequency=" + text(dice_.between(50, 300)));
        const std::string options = " limit=1 monitors=daq.ai actuators=" + slice("daq.ao", 0, width);
        return mayAddTones ? out("multitone", "in=" + notch + options) : notch;
    }
    case 3: {
        const std::string name = draft_.add("biquad", from + "sos=[0.3 0.2 0.1 1 -0.7 0.2]");
        knobs.push_back({name, "sos", Value::of(std::vector{0.3, 0.2, 0.1, 1.0, -0.7, 0.2}),
                         Value::of(std::vector{0.2, 0.1, 0.0, 1.0, -0.6, 0.0})});
        return name + ".out";
    }
    case 4:
        lag += 3;
        return out("fir", from + "taps=[0.1 0.6 0.7 -0.2]");
    case 5:
        lag += 2;
        isSluggish = true;
        return out("average", from + "length=" + text(2 + dice_.below(20)));
    case 6:
        lag += 4;
        return out("decimate", from + "factor=2 method=" + (dice_.oneIn(2) ? "mean" : "sample"));
    case 7:
        lag += 8;
        return out("delay", from + "cycles=" + text(1 + dice_.below(4)));
    case 8:
        isSluggish = true;
        return out("limit", from + "slew=" + text(dice_.between(30, 200)));
    case 9:
        return mayAddTones ? out("excite", from + "limit=1") : out("gain", from);
    case 10:
        return out("sum", "in=" + in + "," + out("highpass", from + "frequency=100 order=1") + " weights=[1 0.4]");
    default:
        isInvertible = false;
        lag += 15;
        return out("opaque", from + "follows=1 pole=0.5");
    }
}

std::string CommandGraph::addShaper(int depth, int width, double sign) {
    const double factor = dice_.sign() * dice_.between(0.7, 1.4);
    const auto scaled = [&] { return build(depth, width, factor > 0 ? sign : -sign); };
    const auto straight = [&] { return build(depth, width, sign); };
    switch (isWired_ && dice_.oneIn(2) ? 0 : dice_.below(10)) {
    case 0: {
        Knob knob{"", "gain", Value::of(factor), Value::of(1.5 * factor)};
        const std::string gain = gainOf(factor, width, knob);
        const std::string name =
            draft_.add("gain", "in=" + scaled() + " gain=" + gain + " offset=" + text(dice_.between(-1, 1)));
        knob.node = isWired_ ? knob.node : name;
        knobs.push_back(knob);
        return name + ".out";
    }
    case 1:
        isInvertible = false;
        return out("limit",
                   "in=" + straight() + " min=" + text(dice_.between(-7, -2)) + " max=" + text(dice_.between(2, 7)));
    case 2: {
        const bool clamps = dice_.oneIn(2);
        isInvertible &= !clamps;
        return out("lookup", "in=" + scaled() +
                                 " x=[-4 -1 0.5 4] y=" + listed({-4 * factor, -1.5 * factor, 1 * factor, 4 * factor}) +
                                 (clamps ? "" : " outside=extrapolate"));
    }
    case 3:
        return out("calc", "a=" + scaled() + " b=" + text(factor) + " expr=B*(A+0.3*SIN(A))");
    case 4:
        isInvertible = false;
        return out("calc", "a=" + straight() + " expr=MAX(-4,MIN(4,A))");
    case 5:
        isInvertible = false;
        lag += 15;
        if (dice_.oneIn(3))
            return out("calc", "a=" + straight() + " expr=0.5*VAL+0.5*A");
        hasSilentBend = true;
        return out("opaque",
                   "in=" + scaled() + " gain=" + text(factor) + " bend=0.3 pole=" + (dice_.oneIn(2) ? "0" : "0.5"));
    case 6: {
        std::vector<double> matrix = diagonal(width, factor);
        for (double& number : matrix)
            number = number != 0 ? number : dice_.between(-0.2, 0.3) * factor;
        const std::string name = draft_.add("matrix", "in=" + scaled() + " matrix=" + listed(matrix) +
                                                          (dice_.oneIn(4) ? " precision=float" : ""));
        knobs.push_back({name, "matrix", Value::of(matrix), Value::of(diagonal(width, 1.3 * factor))});
        return name + ".out";
    }
    case 7: {
        lag += 2;
        const std::string in = scaled();
        return out("statespace", "in=" + in + " a=" + listed(diagonal(width, 0.8)) +
                                     " b=" + listed(diagonal(width, 0.2)) + " c=" + listed(diagonal(width, factor)));
    }
    case 8: {
        const int masked = maskedInputs.emplace_back(draft_.takeInputs(1));
        return out("calc", "a=" + straight() + " b=daq.ai" + std::to_string(masked) + " c=0 expr=C?B:A");
    }
    default:
        return out("pick", "in=" + straight() + " index=" + (width == 1 ? "0" : width == 2 ? "1,0" : "2,0,1"));
    }
}

std::string CommandGraph::addJunction(int depth, int width, double sign) {
    const int kind = dice_.below(5);
    if (kind == 0) {
        const std::size_t index = switches.size();
        switches.push_back({"", 4, dice_.between(-2, 2)});
        std::string choices;
        for (const int choice : {0, 1}) {
            selectedBy_.emplace_back(index, choice);
            choices += build(choice == 0 ? depth : dice_.below(depth + 1), width, sign) + ",";
            selectedBy_.pop_back();
        }
        choices += "daq.ai" + std::to_string(draft_.takeInputs(1)) + "," +
                   out("const", "value=" + text(switches[index].constant));
        return (switches[index].name = draft_.add("switch", "in=" + choices)) + ".out";
    }
    const std::string first = build(depth, kind == 1 && width > 1 ? width - 1 : width, sign);
    if (kind == 1 && width > 1)
        return out("pack", "in=" + first + "," + build(dice_.below(depth + 1), 1, sign));
    if (kind == 2) {
        const std::string masked = "daq.ai" + std::to_string(maskedInputs.emplace_back(draft_.takeInputs(1)));
        return out("sum", "in=" + first + "," + out("const", "value=" + text(dice_.between(-2, 2))) + "," + masked +
                              " weights=[1 1 0]");
    }
    if (kind == 3)
        return out("sum", "in=" + first + "," + out("gain", "in=" + first + " gain=-1") + " weights=[1.6 0.6]");
    const double weight = dice_.sign() * dice_.between(0.5, 1);
    const std::string second = build(dice_.below(depth + 1), width, weight > 0 ? sign : -sign);
    const std::string name = draft_.add("sum", "in=" + first + "," + second + " weights=" + listed({1, weight}));
    knobs.push_back({name, "weights", Value::of(std::vector{1.0, weight}), Value::of(std::vector{0.6, 1.4 * weight})});
    return name + ".out";
}

} // namespace rtloop::test
