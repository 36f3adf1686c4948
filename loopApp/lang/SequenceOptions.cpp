#include "SequenceOptions.h"

#include <set>

#include <rtloop/options/Names.h>

#include "OptionText.h"

namespace rtloop {
namespace {

constexpr std::size_t none = SequenceSpec::none;
constexpr std::size_t mostPoints = 65536, mostNumbers = 1 << 20;

std::size_t placeIn(const std::vector<std::string>& names, const std::string& name) {
    const auto found =
        std::find_if(names.begin(), names.end(), [&](const std::string& each) { return sameName(each, name); });
    return found == names.end() ? none : found - names.begin();
}

template <typename Parse>
void aboutOption(const Options::Given& option, Parse parse) {
    constexpr std::size_t longestShown = 80;
    withContext(option.name + "=" + option.text.substr(0, longestShown) +
                    (option.text.size() > longestShown ? "..." : ""),
                parse);
}

class PartsReader {
public:
    PartsReader(Declaration& node, SequenceParts& parts) : node_(node), parts_(parts), spec_(parts.spec) {}

    void read() {
        states_ = readNames("states", SequenceSpec::mostStates, requireStateName, "required",
                            "The states. In a loop file, an object that holds [each state's keys](sequence.md)");
        waveforms_ = readNames("waveforms", SequenceSpec::mostWaveforms, requireWaveformName, "",
                               "The waveforms, each of which is a signal. A loop file need not list them");
        const bool isStartWired = wiresStart();
        const std::size_t start =
            isStartWired ? none : readState("start", "the first", "The state while the loop is disabled. It is idle");
        spec_.start = start == none ? 0 : start;
        spec_.onAbort = readState("onAbort", "Abort, if there is one", "Where an abort of a pulse leads");
        if (spec_.onAbort == none)
            spec_.onAbort = placeIn(states_, "Abort");
        room_ = node_
                    .option("maxPoints", Spec::integer(64).range(1, mostPoints),
                            "Most breakpoints that a waveform's PV accepts")
                    .integer();
        parts_.parameters.maxLanding = &addTime(
            "maxLanding", 0, 0,
            "Time limit for an abort, after which the loop faults; 0 means the abort states' own times plus 10 s");
        if (states_.empty())
            return listKeys();
        for (const std::string& name : states_) {
            spec_.states.emplace_back().name = name;
            parts_.parameters.states.emplace_back().waveforms.resize(waveforms_.size());
        }
        for (std::size_t waveform = 0; waveform < waveforms_.size(); ++waveform)
            readWaveform(waveform);
        for (std::size_t state = 0; state < states_.size(); ++state)
            readKeysOf(state);
        noteAbortState(spec_.onAbort);
        if (isStartWired && placeIn(spec_.commands, "start") == none)
            aboutOption(*node_.options.find("start"),
                        [] { throw Error("that is a signal, and no transition has the command start"); });
    }

private:
    /// `start` names the start state, or else the signal that presses a command of that name. Only a signal has a dot.
    bool wiresStart() {
        const Options::Given* const option = node_.options.find("start");
        const auto isASignal = [](const std::string& text) { return text.find('.') != text.npos; };
        if (option && !option->replaced.empty() && isASignal(option->replaced) != isASignal(option->text))
            aboutOption(*option, [&] {
                throw Error("an earlier command gave start=" + option->replaced +
                            ". To wire the command start, list the start state first");
            });
        return option && isASignal(option->text) && !states_.empty();
    }

    /// Null unless it is given.
    const Options::Given* find(const std::string& key, const std::string& accepted, const std::string& initial,
                               const std::string& help) {
        node_.options.declare({key, accepted, initial, help, Spec::text()});
        return node_.options.find(key);
    }

    std::vector<std::string> readNames(const std::string& key, std::size_t most, void (*require)(const std::string&),
                                       const std::string& initial, const std::string& help) {
        std::vector<std::string> names;
        if (const Options::Given* const option = find(key, "names, with commas between", initial, help)) {
            aboutOption(*option, [&] {
                for (const std::string& name : split(option->text, ',')) {
                    require(name);
                    if (placeIn(names, name) != none)
                        throw Error(name + " is listed twice, and names ignore case");
                    if (names.size() == most)
                        throw Error("a sequence can have " + std::to_string(most) + " " + key);
                    names.push_back(name);
                }
            });
        }
        return names;
    }

    std::size_t readState(const std::string& key, const std::string& initial, const std::string& help) {
        const Options::Given* const option = find(key, "a state's name", initial, help);
        // Without any states, that is the mistake to report.
        if (!option || states_.empty())
            return none;
        const std::size_t state = placeIn(states_, option->text);
        if (state == none)
            aboutOption(*option, [&] { throw Error("no such state. " + suggestion(option->text, states_)); });
        return state;
    }

    const Parameter& addTime(const std::string& key, double initial, double least, const std::string& help) {
        Parameter& parameter = parts_.parameters.all.emplace_back();
        node_.parameter(parameter, key, Spec::number(initial).unit("s").range(least, longestStateTime), help);
        return parameter;
    }

    /// It is a parameter only if it is given, or if there are no states and this is for the manual.
    const Parameter* readTime(const std::string& key, double least, const std::string& help) {
        if (states_.empty() || node_.options.find(key))
            return &addTime(key, NAN, least, help);
        node_.options.declare({key, "a time", "", help});
        return nullptr;
    }

    void noteAbortState(std::size_t state) { spec_.abortStates |= state == none ? 0 : std::uint64_t{1} << state; }

    /// For the manual.
    void listKeys() {
        SequenceSpec::State state;
        state.name = "<state>";
        ScheduleParameters::OfState times;
        readOwnKeys(state, times, false);
        readTransition("<state>.when0");
        find("<state>.<waveform>", "a constant or breakpoints", "it holds", "A parameter: what the waveform does");
        find("<state>.set.<parameter>", "what the parameter accepts", "", "Its value in this state");
        readShape("<waveform>", 1);
    }

    SequenceSpec::Waveform readShape(const std::string& name, std::size_t widest) {
        return {name, node_.option(name + ".unit", Spec::text().length(0, 15), "Engineering unit of the waveform").text,
                std::size_t(node_
                                .option(name + ".width", Spec::integer(double(widest)).range(1, mostChannels),
                                        "Number of elements in the waveform. By default, that of its widest value")
                                .integer())};
    }

    void readWaveform(std::size_t index) {
        const std::string& name = waveforms_[index];
        std::map<std::size_t, TypedWaveform> typed;
        std::size_t widest = 1;
        for (std::size_t state = 0; state < states_.size(); ++state) {
            if (const Options::Given* const option = node_.options.find(states_[state] + "." + name)) {
                aboutOption(*option, [&] {
                    widest = std::max(widest, typed.emplace(state, option->text).first->second.width());
                    if (widest > mostChannels)
                        throw Error("a waveform can have " + std::to_string(mostChannels) + " elements");
                });
            } else {
                node_.options.declare({states_[state] + "." + name, "a constant or breakpoints", "", ""});
            }
        }
        const std::size_t width = spec_.waveforms.emplace_back(readShape(name, widest)).width;
        for (const auto& [state, waveform] : typed)
            parts_.parameters.states[state].waveforms[index] = &addArray(states_[state] + "." + name, waveform, width);
    }

    const Parameter& addArray(const std::string& key, const TypedWaveform& waveform, std::size_t width) {
        auto& option = const_cast<Options::Given&>(*node_.options.find(key));
        const std::size_t most = std::min(mostPoints, mostNumbers / (width + 1));
        std::vector<std::string> words;
        aboutOption(option, [&] {
            if (waveform.rows.size() > most)
                throw Error("it can have " + std::to_string(most) + " breakpoints");
            const Value array = Value::of(waveform.numbers(width));
            static_cast<void>(Breakpoints(array, width));
            for (const double number : array.array())
                words.push_back(exactly(number));
        });
        // From here on it is an array like any other.
        option.text = "[" + joined(words) + "]";
        const std::size_t room = std::clamp(room_, waveform.rows.size(), most) * (width + 1);
        Parameter& parameter = parts_.parameters.all.emplace_back();
        node_.parameter(parameter, key, Spec::array().length(1, room).orWord(presentWord), "Rows of a time and a value")
            .rowLength = width + 1;
        return parameter;
    }

    void readOwnKeys(SequenceSpec::State& state, ScheduleParameters::OfState& times, bool isStart) {
        const std::string prefix = state.name + ".";
        // One period passes, however it is rounded. The margin is too small to show in a message.
        const double period =
            node_.loop.rate > 0 ? std::min(1 / node_.loop.rate, toSeconds(node_.loop.period())) : 1e-6;
        times.after = readTime(prefix + "after", period * (1 - 1e-12), "Time-out of the state");
        state.next = readState(prefix + "next", "", "Where the time-out leads");
        times.dwell = readTime(prefix + "dwell", 0, "Least time in the state. An abort does not wait for it");
        state.isIdle =
            node_.option(prefix + "idle", Spec::flag(isStart), "An idle state, which is not part of a pulse").flag();
        if (isStart && !state.isIdle)
            aboutOption(*node_.options.find(prefix + "idle"), [] { throw Error("the start state is always idle"); });
        state.onAbort = readState(prefix + "onAbort", "the sequence's", "Where an abort in this state leads");
        noteAbortState(state.onAbort);
        if (const Options::Given* const run = find(prefix + "run", "names of blocks", "", "The blocks that run"))
            state.run = trimmed(run->text).empty() ? std::vector<std::string>() : split(run->text, ',');
    }

    void readKeysOf(std::size_t index) {
        SequenceSpec::State& state = spec_.states[index];
        readOwnKeys(state, parts_.parameters.states[index], index == spec_.start);
        const std::string prefix = state.name + ".";
        std::set<std::size_t> numbers;
        for (Options::Given& option : node_.options.given()) {
            if (!sameName(std::string_view(option.name).substr(0, prefix.size()), prefix))
                continue;
            const std::vector<std::string> parts = split(option.name, '.');
            if (const auto number = transitionNumber(parts[1])) {
                if (numbers.insert(*number); numbers.size() > SequenceSpec::mostTransitions)
                    aboutOption(option, [] {
                        throw Error("a state can have " + std::to_string(SequenceSpec::mostTransitions) +
                                    " transitions");
                    });
            } else if (parts.size() > 2 && sameName(parts[1], "set")) {
                state.set.push_back({option.name, option.name.substr(prefix.size() + 4), option.text});
                option.used = true;
            }
        }
        std::vector<SignalCondition*>& conditions = parts_.conditionsOf.emplace_back();
        for (const std::size_t number : numbers) {
            state.when.push_back(readTransition(prefix + "when" + std::to_string(number)));
            conditions.push_back(state.when.back().condition.empty() ? nullptr : &parts_.conditions.back());
        }
    }

    SequenceSpec::Transition readTransition(const std::string& key) {
        SequenceSpec::Transition transition{key, ""};
        if (const Options::Given* const option =
                find(key + ".if", "an expression", "", "Condition, as in daq.ai1 > 0.5. when1 comes next, and so on")) {
            aboutOption(*option, [&] { parts_.conditions.emplace_back(node_, key + ".if", option->text); });
            transition.condition = option->text;
        }
        if (const Options::Given* const option =
                find(key + ".command", "a name", "", "The button that it waits for, or `startAt` for a set time"))
            aboutOption(*option, [&] { transition.command = addCommand(option->text); });
        transition.target = readState(key + ".go", "", "The state that the transition leads to");
        return transition;
    }

    std::size_t addCommand(const std::string& name) {
        if (const std::size_t known = placeIn(spec_.commands, name); known != none)
            return known;
        if (sameName(name, SequenceSpec::timedCommand))
            spec_.timed = spec_.commands.size();
        else
            requireCommandName(name);
        if (placeIn(waveforms_, name) != none)
            throw Error("a waveform has that name");
        if (spec_.commands.size() == SequenceSpec::mostCommands)
            throw Error("a sequence can have " + std::to_string(SequenceSpec::mostCommands) + " commands");
        spec_.commands.push_back(name);
        return spec_.commands.size() - 1;
    }

    Declaration& node_;
    SequenceParts& parts_;
    SequenceSpec& spec_;
    std::vector<std::string> states_, waveforms_;
    std::size_t room_ = 0;
};

} // namespace

std::optional<std::size_t> transitionNumber(const std::string& word) {
    constexpr std::size_t length = 4, mostDigits = 4;
    if (word.size() <= length || word.size() > length + mostDigits || !sameName(word.substr(0, length), "when") ||
        word.find_first_not_of("0123456789", length) != word.npos)
        return std::nullopt;
    return std::stoul(word.substr(length));
}

void SequenceParts::declare(Declaration& node) {
    PartsReader(node, *this).read();
}

void SequenceParts::prepare(Setup& setup) {
    if (spec.states.empty())
        throw Error("states= is required. Accepted: names, with commas between.");
    for (std::size_t index = 0; index < spec.states.size(); ++index) {
        const SequenceSpec::State& state = spec.states[index];
        for (const SequenceSpec::Transition& each : state.when)
            withContext(each.key, [&] {
                requireWholeTransition(!each.condition.empty() || each.command != none, each.target != none);
            });
        if (const bool hasAfter = parameters.states[index].after != nullptr; hasAfter != (state.next != none))
            throw Error(state.name + (hasAfter ? ".after: it needs a `next`, with the state that the time-out leads to"
                                               : ".next: it needs an `after`, with the time-out"));
    }
    for (SignalCondition& condition : conditions)
        condition.prepare(setup);
}

} // namespace rtloop
