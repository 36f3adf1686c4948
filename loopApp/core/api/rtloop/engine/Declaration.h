#pragma once

#include <functional>

#include <rtloop/engine/LoopOptions.h>
#include <rtloop/engine/Parameter.h>
#include <rtloop/engine/Signal.h>
#include <rtloop/options/Error.h>
#include <rtloop/pv/PvTable.h>

namespace rtloop {

class Actuators;
class Sensors;

constexpr std::size_t mostChannels = 4096;

/// A duration that a node measures, at most once a cycle. It gets the histogram PVs of the loop's own measures.
class Measure {
public:
    void record(Nanos duration) noexcept { pending_ = duration; }

private:
    friend class Runner;
    Nanos pending_ = noTime;
};

/// An input must be wired, or given a number, unless one of these says otherwise.
struct InputSpec {
    enum class Role {
        /// The outputs are worked out from it.
        Path,
        /// A controller acts on these two until they agree.
        Setpoint,
        Measurement,
        /// It only decides how the block behaves, as a switch's `select` does.
        Condition,
        /// The block guards the machine by it.
        Watched
    };

    InputSpec& serves(Role asWhat) {
        role = asWhat;
        return *this;
    }
    /// Left out, it is a parameter with this value.
    InputSpec& initial(double number) {
        constant = Spec::number(number);
        return *this;
    }
    /// Left out, it has width 0.
    InputSpec& optional() {
        isOptional = true;
        return *this;
    }
    /// Exactly this wide. A single number still serves for every element.
    InputSpec& width(std::size_t elements) {
        fixedWidth = elements;
        return *this;
    }
    /// As wide as an input declared earlier, or a scalar.
    InputSpec& matches(const Input& other) {
        matched = &other;
        return *this;
    }
    /// Given as an array of one number, its parameter has that number for each element of the input that it matches.
    InputSpec& widens() {
        isWidened = true;
        return *this;
    }
    /// It may come from a later block, and so must be read in afterCycle(). Such a signal's width is not known
    /// in prepare(), and is taken to be `assumedWidth`.
    InputSpec& mayComeLater(std::size_t assumedWidth) {
        laterWidth = assumedWidth;
        return *this;
    }

    Input* input = nullptr;
    std::string option;
    std::string name;
    std::string help;
    Role role = Role::Path;
    bool listed = true;
    Spec constant = Spec::number();
    bool isOptional = false;
    bool isWidened = false;
    std::size_t fixedWidth = 0;
    std::size_t laterWidth = 0;
    const Input* matched = nullptr;
    /// The signal as the user wrote it, or else the parameter that stands in for one.
    std::string source;
    const Parameter* parameter = nullptr;
};

struct OutputSpec {
    /// Which elements of the inputs an element can depend on.
    enum class Flow {
        /// Any, and the block does not say how.
        Unknown,
        /// Those of the same number, and scalars.
        Elementwise,
        /// The inputs' elements, one after the other.
        Joined,
        /// Any.
        Mixed,
        /// None whose status or control it carries on, as with a count or a flag.
        None
    };

    OutputSpec& flows(Flow how) {
        flow = how;
        return *this;
    }
    /// It is a controller's, and so has an integrator or a state that the engine may shift.
    OutputSpec& controls() {
        isControl = true;
        return *this;
    }
    /// It can be told where to start from, as a slew limit can, though no controller comes before it.
    OutputSpec& eases() {
        isEased = true;
        return *this;
    }
    /// A flag that guards the machine. An output that is wired to it counts as digital, and so is never slowed.
    OutputSpec& logic() {
        isLogic = true;
        return flows(Flow::None);
    }
    /// Its edges keep a hardware watchdog content, so only the loop may make one. A guardian leaves it alone.
    OutputSpec& heartbeat() {
        isHeartbeat = true;
        return logic();
    }
    /// It is constant as long as the inputs are.
    OutputSpec& timeless() {
        isTimeless = true;
        return *this;
    }
    /// The block gives it its status itself.
    OutputSpec& marksItself() {
        isSelfMarked = true;
        return *this;
    }
    OutputSpec& unit(std::string name) {
        units = {std::move(name)};
        return *this;
    }
    OutputSpec& widthOf(const Input& input) {
        sizedBy = &input;
        return *this;
    }
    /// The same quantity as the input, which it equals in a steady state, as behind a low-pass filter. It has the
    /// input's width and unit, and the block before it learns of the limits behind it.
    OutputSpec& follows(const Input& input) {
        passesOn = true;
        return widthOf(input).flows(Flow::Elementwise);
    }
    /// A vector even at width 1, with a unit for each element.
    OutputSpec& channels(std::vector<std::string> each) {
        isVector = true;
        units = std::move(each);
        return *this;
    }
    /// Its PV is in alarm while it is not 0.
    OutputSpec& alarmsWhenSet(Severity severity) {
        alarm = severity;
        return *this;
    }

    const std::string& unitOf(std::size_t element) const { return units[std::min(element, units.size() - 1)]; }

    Output* output = nullptr;
    std::string name;
    std::string help;
    std::vector<std::string> units{""};
    const Input* sizedBy = nullptr;
    bool passesOn = false;
    bool isVector = false;
    /// It comes from the device, and is NaN once that has failed.
    bool measured = false;
    Severity alarm = Severity::None;
    Flow flow = Flow::Unknown;
    bool isControl = false;
    bool isEased = false;
    bool isLogic = false;
    bool isHeartbeat = false;
    bool isTimeless = false;
    bool isSelfMarked = false;
};

struct ParameterSpec {
    /// A change makes the block's outputs jump, as one of a gain does, and the devices' outputs should not.
    void bumpless() { isBumpless = true; }

    Parameter* parameter;
    std::string name;
    std::string help;
    Spec spec;
    Value initial;
    bool isButton = false;
    bool isBumpless = false;
    /// Its first value came from `name.file`.
    bool isFromAFile = false;
    /// For a matrix: the numbers in a row. A loop file may then give it as rows.
    std::size_t rowLength = 0;
    /// A button's count of the presses that its node has seen, which is part of the node's state.
    double* pressesSeen = nullptr;
    /// The signal that presses a button, if one is wired to it.
    const Input* pressedBy = nullptr;
    /// Where it stands in for a signal: the elements that it fills.
    double* signal = nullptr;
    std::size_t signalWidth = 0;
};

/// All that a node has, said once. Option parsing, PVs, loopReport and the manual come from here.
/// A help text's first 40 characters become the record's DESC.
class Declaration {
public:
    struct MeasureSpec {
        Measure* measure;
        /// Empty for the loop's own Delay.
        std::string name;
        std::string help;
    };
    struct Derivation {
        /// Null for a mere check.
        const void** result;
        std::function<std::shared_ptr<const void>(const Values&)> derive;
    };
    struct StateRegion {
        void* data;
        std::size_t bytes;
    };
    struct Terminal {
        Terminal(const Input& in) : input(&in) {}
        Terminal(const Output& out) : output(&out) {}

        const Input* input = nullptr;
        const Output* output = nullptr;
    };
    struct ParameterUnit {
        std::string parameter;
        const Output* of;
        const Input* per;
        int secondsPower;
    };
    /// A table file that was read.
    struct TableSource {
        std::string option;
        /// Of its `columns` and `firstRow` options.
        std::string prefix;
        /// Those that it gave their first values.
        std::vector<std::string> parameters;
    };

    Declaration(const LoopOptions& loopOptions, std::string nodeName, Options given)
        : loop(loopOptions), name(std::move(nodeName)), options(std::move(given)) {}

    /// A setting that is fixed at set-up.
    Value option(const std::string& optionName, const Spec& spec, const std::string& help) {
        return options.read(optionName, spec, help);
    }
    /// The option `vector.field` for all channels, which `vector[0:3].field` and then `vector3.field` override.
    std::vector<Value> perChannel(const std::string& vector, std::size_t count, const std::string& field,
                                  const Spec& spec, const std::string& help);

    /// A setting that is also a PV. It has its value from the startup script as soon as this returns.
    /// An array may come from `name.file`.
    ParameterSpec& parameter(Parameter& target, const std::string& parameterName, const Spec& spec,
                             const std::string& help);
    /// An option of its name wires a signal to it, which presses it by leaving 0.
    void button(Button& target, const std::string& buttonName, const std::string& help);

    /// These run after prepare(), and again outside the loop thread for each write. They throw Error to refuse.
    template <typename Result, typename Function>
    void derive(Derived<Result>& target, Function function) {
        derivations.push_back({&target.result_, [function](const Values& values) -> std::shared_ptr<const void> {
                                   return std::make_shared<const Result>(function(values));
                               }});
    }
    void check(std::function<void(const Values&)> function);

    InputSpec& input(Input& target, const std::string& inputName, const std::string& help);
    /// An input that the caller lists in the manual itself. As a parameter it is named `parameterName`.
    InputSpec& unlistedInput(Input& target, const std::string& optionName, const std::string& parameterName,
                             const std::string& help);
    /// One or more signals, separated by commas.
    void inputList(InputList& target, const std::string& listName, const std::string& help);
    OutputSpec& output(Output& target, const std::string& outputName, const std::string& help);
    void measure(Measure& target, const std::string& measureName, const std::string& help);
    /// The loop's own Delay measure. One node of a loop may supply it.
    void delayMeasure(Measure& target) { measure(target, "", ""); }

    /// These inputs and outputs have one unit, so the PVs of all show that of any. OutputSpec::follows() says so too.
    void shareUnit(std::vector<Terminal> terminals) { sharedUnits.push_back(std::move(terminals)); }
    /// A parameter is in the unit of an output, over that of an input if one is given, times a power of seconds.
    void giveUnit(const std::string& parameterName, const Output& of, const Input* per = nullptr,
                  int secondsPower = 0) {
        parameterUnits.push_back({parameterName, &of, per, secondsPower});
    }

    /// The loop's rate in Hz. Throws if it has none.
    double rate() const;
    bool isTrigger() const;

    /// For the engine: reads the inputs' options, and refuses those that nobody read.
    void finish();
    void refuseMissing() const;
    /// For a device that is used without its loop: each input that is wired to a signal becomes NaN.
    void cutWires();

    const LoopOptions& loop;
    const std::string name;
    Options options;

    // A node sets these.
    bool wantsAfterCycle = false;
    bool canTrigger = false;
    bool hasMarker = false;
    /// Why a capture of a loop with this node cannot be replayed, if it cannot.
    std::string whyNoReplay;
    /// It can reach the machine by itself, though it is no device.
    bool actsOutside = false;
    /// A device whose outputs end with the IOC's process, or need its threads. It gets no guardian.
    bool needsTheIoc = false;
    /// A device whose prepare() touches nothing outside the node. It is then called with no IOC too, so that
    /// `rtloop check` reports what it refuses.
    bool preparesOffline = false;
    /// A device that needs no hardware, clock or thread. rtloop.Loop prepares, opens and runs it.
    bool runsOffline = false;
    /// Signals that it reads by their names and with no input, as a recorder does.
    std::vector<std::string> observed;

    // The engine reads these.
    std::deque<InputSpec> inputs;
    std::deque<OutputSpec> outputs;
    std::deque<ParameterSpec> parameters;
    std::vector<Derivation> derivations;
    std::vector<MeasureSpec> measures;
    std::vector<TableSource> tables;
    std::vector<std::vector<Terminal>> sharedUnits;
    std::vector<ParameterUnit> parameterUnits;
    std::vector<Actuators*> actuators;
    std::vector<Sensors*> sensors;
    std::vector<StateRegion> state;
    /// State that ClearFault leaves alone.
    std::vector<StateRegion> lasting;
    std::vector<StateRegion> warm;

private:
    void addParameter(Parameter& target, const std::string& parameterName, const Spec& spec, Value initial,
                      const std::string& help);
    void readInput(InputSpec& input);

    std::deque<Parameter> constants_;
    std::deque<Input> buttonWires_;
};

} // namespace rtloop
