// What `rtloop check` and `rtloop graph` learn of a loop file.
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "Guards.h"
#include "LoopFile.h"
#include "PvNames.h"
#include "RecordNames.h"
#include "SequenceBlock.h"
#include "Warnings.h"

namespace nb = nanobind;

namespace rtloop {
namespace {

/// A message may quote a file that is not UTF-8.
nb::str decoded(const std::string& text) {
    return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), Py_ssize_t(text.size()), "replace"));
}

nb::list listOf(const std::set<std::string>& names) {
    nb::list all;
    for (const std::string& name : names)
        all.append(decoded(name));
    return all;
}

nb::list statesOf(const SequenceSpec& spec) {
    constexpr std::size_t none = SequenceSpec::none;
    nb::list states;
    for (std::size_t index = 0; index < spec.states.size(); ++index) {
        const SequenceSpec::State& each = spec.states[index];
        const auto way = [&](std::size_t to) {
            return to == none ? nb::none() : nb::object(nb::make_tuple(to, spec.isAbort(index, to)));
        };
        nb::list when;
        for (const SequenceSpec::Transition& transition : each.when)
            when.append(nb::make_tuple(way(transition.target), decoded(transition.condition),
                                       transition.command == none ? "" : spec.commands[transition.command]));
        nb::dict state;
        state["name"] = each.name;
        state["is_start"] = index == spec.start;
        state["is_idle"] = each.isIdle;
        state["is_abort"] = spec.isAbortState(index) && index != spec.start;
        state["when"] = when;
        state["next"] = way(each.next);
        state["landing"] = way(spec.landingOf(index));
        states.append(state);
    }
    return states;
}

class CheckedFile {
public:
    CheckedFile(const std::filesystem::path& path, const std::string& macros, const std::set<std::string>& ofOtherFiles)
        : file_(readLoopFile(path, macros, Undefined::CarryOn, ofOtherFiles)) {
        auto program = compilePastMistakes(file_);
        for (const FileNode& node : file_.nodes)
            if (node.isInDoubt())
                doubted_.insert(node.name);
        // It stands for whatever else the file may lack.
        if (file_.mayLackNodes || file_.loop.isInDoubt() || !file_.mistakes.empty())
            doubted_.insert("");
        Mistakes mistakes;
        try {
            host(std::move(program), mistakes);
            mistakes.refuseIfAny();
        } catch (const CompileError& error) {
            for (const Mistake& mistake : error.mistakes)
                file_.add(mistake);
        }
        refuseAt(file_.nameLine, "name", file_.loop.name, requirePortName);
        refuseAt(file_.prefixLine, "prefix", file_.prefix, requirePrefix);
    }

    /// Each is its line, node, key and text.
    nb::list errors() const { return listed(file_.mistakes); }
    nb::list undefinedMacros() const { return listed(file_.undefinedMacros); }
    nb::list unusedMacros() const { return listed(file_.unusedMacros); }
    /// The nodes of which something is hidden, and an empty name for the loop itself.
    nb::list doubted() const { return listOf(doubted_); }

    /// The same, and its name.
    nb::list warnings() {
        nb::list all;
        if (!program_)
            return all;
        std::vector<Warning> found = findWarnings(*program_, doubted_);
        found.insert(found.end(), leftOut_.begin(), leftOut_.end());
        for (const Warning& warning : found)
            all.append(nb::make_tuple(file_.find(warning.node)->lineOf(warning.option), warning.node, warning.option,
                                      decoded(warning.text), concernNames()[std::size_t(warning.concern)]));
        return all;
    }

    nb::dict drawing() {
        if (!program_)
            throw Error("it cannot be compiled");
        nb::list nodes;
        for (const auto& entry : program_->nodes())
            nodes.append(describe(*entry));
        nb::dict loop;
        loop["name"] = decoded(file_.loop.name);
        loop["settings"] = settingsOf(file_.loop);
        loop["nodes"] = nodes;
        return loop;
    }

    bool isCompiled() const { return program_ != nullptr; }
    bool hasDoubts() const { return !doubted_.empty(); }

    std::vector<std::string> pvs;

private:
    void refuseAt(int line, const char* key, const std::string& value, void (*require)(const std::string&)) {
        try {
            if (!value.empty())
                require(value);
        } catch (const Error& error) {
            file_.note({line, "", key, error.what()});
        }
    }

    void host(std::unique_ptr<Program> program, Mistakes& mistakes) {
        // What an undefined macro hides may be the very width or rate that a capture needs.
        if (!program || hasDoubts()) {
            program_ = (unhosted_ = std::move(program)).get();
        } else {
            loop_ = std::make_unique<Loop>(file_.spec(), std::move(program), mistakes);
            program_ = mistakes.empty() ? &loop_->program() : nullptr;
        }
        const std::vector<std::string> reserved = pvsOfEveryLoop();
        for (const FileNode& node : file_.nodes)
            mistakes.attempt(node.name, [&] { refuseReservedName(node.name, reserved); });
        if (!loop_ || !mistakes.empty())
            return;
        ListedPvs found = listPvs(*loop_, file_.prefix, mistakes);
        pvs = std::move(found.names);
        for (const auto& [node, text] : found.leftOut.warnings(file_.prefix))
            for (const auto& entry : loop_->nodes())
                if (entry->name() == node && !entry->isMeant(Concern::LeftOut))
                    leftOut_.push_back({node, "", Concern::LeftOut, text});
    }

    static nb::list listed(const std::vector<FileMistake>& mistakes) {
        nb::list all;
        for (const FileMistake& each : mistakes)
            all.append(nb::make_tuple(each.line, decoded(each.node), decoded(each.key), decoded(each.text)));
        return all;
    }

    static nb::dict settingsOf(const FileNode& node) {
        constexpr std::size_t longest = 4096;
        nb::dict settings;
        for (const FileOption& option : node.options)
            if (!isOptionOfEveryNode(option.key) && !looksLikeAPvSetting(option.key))
                settings[decoded(option.key)] = decoded(option.isKnown ? option.value.substr(0, longest) : "?");
        return settings;
    }

    nb::dict describe(const NodeEntry& entry) {
        const Declaration& declared = entry.declaration;
        nb::list wires;
        const auto addWire = [&](const std::string& option, const std::string& signal) {
            const Wiring::Source source = program_->wiring().find(signal);
            wires.append(nb::make_tuple(option, decoded(signal), source.width, source.isWritten));
        };
        for (const InputSpec& input : declared.inputs)
            if (!input.source.empty())
                addWire(input.option, input.source);
        for (const std::string& signal : declared.observed) {
            // Past an undefined macro, it may not exist.
            Mistakes().attempt("", [&] { addWire("", signal); });
        }
        const auto controls = [](const OutputSpec& output) { return output.isControl; };
        nb::dict node;
        node["name"] = entry.name();
        node["type"] = decoded(entry.type.name);
        node["role"] = entry.io()                                                                ? "device"
                       : isGuard(entry)                                                          ? "guard"
                       : std::any_of(declared.outputs.begin(), declared.outputs.end(), controls) ? "controller"
                       : declared.outputs.empty()                                                ? "recorder"
                                                                                                 : "block";
        node["settings"] = settingsOf(*file_.find(entry.name()));
        node["wires"] = wires;
        nb::list written;
        for (const Actuators* group : declared.actuators)
            written.append(group->name());
        node["written"] = written;
        if (const auto* const sequence = dynamic_cast<const SequenceBlock*>(entry.node.get()))
            node["states"] = statesOf(sequence->spec());
        return node;
    }

    LoopFile file_;
    std::set<std::string> doubted_;
    std::vector<Warning> leftOut_;
    /// It belongs to one of the next two.
    Program* program_ = nullptr;
    std::unique_ptr<Loop> loop_;
    std::unique_ptr<Program> unhosted_;
};

} // namespace

void bindCheck(nb::module_& module) {
    nb::class_<CheckedFile>(module, "CheckedFile")
        .def(nb::init<const std::filesystem::path&, const std::string&, const std::set<std::string>&>(),
             nb::arg("path"), nb::arg("macros"), nb::arg("of_other_files") = std::set<std::string>())
        .def("errors", &CheckedFile::errors, nb::sig("def errors(self) -> list[tuple[int, str, str, str]]"))
        .def("undefined_macros", &CheckedFile::undefinedMacros,
             nb::sig("def undefined_macros(self) -> list[tuple[int, str, str, str]]"))
        .def("unused_macros", &CheckedFile::unusedMacros,
             nb::sig("def unused_macros(self) -> list[tuple[int, str, str, str]]"))
        .def("doubted", &CheckedFile::doubted, nb::sig("def doubted(self) -> list[str]"))
        .def("warnings", &CheckedFile::warnings, nb::sig("def warnings(self) -> list[tuple[int, str, str, str, str]]"))
        .def("drawing", &CheckedFile::drawing, nb::sig("def drawing(self) -> dict[str, typing.Any]"))
        .def_prop_ro("is_compiled", &CheckedFile::isCompiled)
        .def_ro("pvs", &CheckedFile::pvs);
    module.def(
        "macros_of",
        [](const std::filesystem::path& path, const std::string& macros) {
            return listOf(readLoopFile(path, macros, Undefined::CarryOn).macros);
        },
        nb::sig("def macros_of(path: str | os.PathLike[str], macros: str) -> list[str]"));
    module.def("macro_definition", macroDefinition, nb::arg("name"), nb::arg("value"));
}

} // namespace rtloop
