// The declarations, from which rtloop/loopfile/schema.py writes the JSON Schema.
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "Loop.h"

namespace nb = nanobind;

namespace rtloop {
namespace {

using Declared = Options::Declared;

struct DeclaredType {
    std::string name, help;
    bool isDevice;
    /// Its channels are those of a capture, and so are not known from its type.
    bool borrowsChannels;
    std::vector<Declared> options;
};

DeclaredType declareType(const NodeType& type, const LoopOptions& loop) {
    const NodeEntry entry(type, "node", Options(), loop);
    const bool borrowsChannels = entry.io() && dynamic_cast<LoopPart*>(entry.io());
    return {type.name, type.help, entry.io() != nullptr, borrowsChannels, entry.declaration.options.declared()};
}

} // namespace

void bindSchema(nb::module_& module) {
    nb::class_<Spec>(module, "Spec")
        .def_prop_ro("type",
                     [](const Spec& spec) {
                         constexpr const char* names[] = {"number", "integer", "flag",     "choice",
                                                          "text",   "array",   "indexList"};
                         return names[static_cast<int>(spec.type())];
                     })
        .def_prop_ro("unit", &Spec::unitName)
        .def_prop_ro("word", &Spec::word)
        .def_prop_ro("choices", &Spec::choices)
        .def_prop_ro("lowest", &Spec::lowest)
        .def_prop_ro("highest", &Spec::highest)
        .def_prop_ro("is_positive", &Spec::isPositive);
    nb::class_<Declared>(module, "DeclaredOption")
        .def_ro("name", &Declared::name)
        .def_ro("accepted", &Declared::accepted)
        .def_ro("initial", &Declared::initial)
        .def_ro("help", &Declared::help)
        .def_ro("spec", &Declared::spec)
        .def_prop_ro("form", [](const Declared& option) {
            constexpr const char* names[] = {"value", "signal", "signals", "channels", "perChannel"};
            return names[static_cast<int>(option.form)];
        });
    nb::class_<DeclaredType>(module, "DeclaredType")
        .def_ro("name", &DeclaredType::name)
        .def_ro("help", &DeclaredType::help)
        .def_ro("is_device", &DeclaredType::isDevice)
        .def_ro("borrows_channels", &DeclaredType::borrowsChannels)
        .def_ro("options", &DeclaredType::options);
    module.def(
        "declared_types",
        [](double rate) {
            LoopOptions loop;
            loop.rate = rate;
            std::vector<DeclaredType> types;
            for (const NodeType& type : nodeTypes())
                types.push_back(withContext(type.name, [&] { return declareType(type, loop); }));
            return types;
        },
        nb::arg("rate"));
    module.def("loop_options", [] {
        Options options;
        LoopOptions::read(options);
        return options.declared();
    });
    module.def("record_fields", [] {
        std::vector<Declared> fields;
        for (const RecordField& field : recordFields())
            fields.push_back({field.name, field.spec.accepted(), "", "The records' " + field.name + " field",
                              field.spec, Declared::Form::PerChannel});
        return fields;
    });
    module.def("warning_names", concernNames);
}

} // namespace rtloop
