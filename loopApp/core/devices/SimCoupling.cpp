#include "SimCoupling.h"

#include <rtloop/options/Names.h>
#include <rtloop/options/Numbers.h>

#include "ArrayFile.h"

namespace rtloop {
namespace {

constexpr std::size_t mostPlantStates = 512, mostPlantNumbers = std::size_t{1} << 21;

/// An option that is typed row by row, or comes from a file.
class PlantMatrix {
public:
    PlantMatrix(Declaration& node, const std::string& name, bool isRequired, const std::string& help)
        : name_(name), file_(node, name + "File", name), rows_(file_.rows()) {
        Spec spec = Spec::array().length(1, mostPlantNumbers);
        numbers_ = node.option(name, isRequired && !file_.given() ? spec.required() : spec, help);
        if (file_.given())
            withContext(name + "File", [&] { spec.check(numbers_ = file_.spec().initial()); });
        else if (numbers_.given)
            countRows(node.options.find(name)->text);
    }

    std::size_t size() const { return numbers_.array().size(); }
    bool given() const { return size() != 0; }
    bool hasShape() const { return rows_ != 0; }

    /// Its own, or else as many as there are to that many of the other.
    std::size_t rowsFor(std::size_t columns) const { return hasShape() ? rows_ : share(columns); }
    std::size_t columnsFor(std::size_t rows) const {
        file_.refuseIfInDoubt();
        return share(hasShape() ? rows_ : rows);
    }

    /// Zeros if it is not given.
    Dense shaped(std::size_t rows, std::size_t columns, const std::string& meaning) const {
        file_.requireShape(rows, columns, meaning);
        if (given() && (size() != rows * columns || rowsFor(columns) != rows))
            throw Error(name_ + " has " + std::to_string(size()) + " numbers" +
                        (hasShape() ? " in " + std::to_string(rows_) + " rows" : "") + ". Accepted: " +
                        std::to_string(rows) + " rows of " + std::to_string(columns) + " (" + meaning + ").");
        if (rows * columns > mostPlantNumbers)
            throw Error("the plant is too large. Accepted: inputs times outputs up to " +
                        std::to_string(mostPlantNumbers) + ".");
        return {rows, columns, numbers_.array()};
    }

private:
    std::size_t share(std::size_t parts) const {
        return std::max<std::size_t>(size() / std::max<std::size_t>(parts, 1), 1);
    }

    /// As in [1 2; 3 4], which is also how a loop file passes its rows on.
    void countRows(const std::string& text) {
        const std::vector<std::string> rows = split(text.substr(1, text.size() - 2), ';');
        for (std::size_t row = 0; rows.size() > 1 && row < rows.size(); ++row)
            if (parseArray("[" + rows[row] + "]").size() * rows.size() != size())
                throw Error("the rows of " + name_ + " differ in length");
        rows_ = rows.size() > 1 ? rows.size() : 0;
    }

    std::string name_;
    ArrayFile file_;
    /// 0 for one list of numbers.
    std::size_t rows_;
    Value numbers_;
};

} // namespace

SimCoupling::SimCoupling(Declaration& node, Form form, const Value& givenInputs, const Value& givenOutputs)
    : inputs(givenInputs.integer()), outputs(givenOutputs.integer()) {
    const bool hasStates = form != Form::Response;
    const PlantMatrix response(node, "response", false,
                               "DC gain from each output to each input, in V per V: "
                               "a row for each input");
    const PlantMatrix a(node, "a", hasStates, "Of a `continuous` or `discrete` plant: states by states, row by row");
    const PlantMatrix b(node, "b", hasStates, "States by the device's outputs");
    const PlantMatrix c(node, "c", hasStates, "The device's inputs by states");
    const PlantMatrix d(node, "d", false, "Its inputs by its outputs; zeros if left out");
    if (hasStates && response.given())
        throw Error("response goes with plant=loopback, lowpass or resonant. Here, multiply c and d by it");
    if (!hasStates && (a.given() || b.given() || c.given() || d.given()))
        throw Error("a, b, c and d need plant=continuous or plant=discrete");

    const char* const ports = "a row for each of inputs=, and a column for each of outputs=";
    const auto infer = [](std::size_t& channels, std::size_t found) {
        if (found > mostChannels)
            throw Error("the plant needs " + std::to_string(found) + " channels. Accepted: up to " +
                        std::to_string(mostChannels) + ".");
        channels = found;
    };
    if (response.given()) {
        if (!response.hasShape() && !givenInputs.given && !givenOutputs.given)
            throw Error("response is one list of numbers: give it rows, as in [1 2; 3 4], or give inputs= or outputs=");
        if (!givenOutputs.given)
            infer(outputs, response.columnsFor(inputs));
        if (!givenInputs.given)
            infer(inputs, response.rowsFor(outputs));
        system = {{}, Dense(0, outputs), Dense(inputs, 0), response.shaped(inputs, outputs, ports)};
    }
    if (!a.given())
        return;
    const std::size_t states = a.rowsFor(std::llround(std::sqrt(a.size())));
    if (states > mostPlantStates)
        throw Error("a has " + std::to_string(states) + " rows. Accepted: up to " + std::to_string(mostPlantStates) +
                    " states.");
    const Dense square = a.shaped(states, states, "states by states");
    if (b.given() && !givenOutputs.given)
        infer(outputs, b.columnsFor(states));
    if (c.given() && !givenInputs.given)
        infer(inputs, c.rowsFor(states));
    if (!b.given() || !c.given())
        return;
    const LinearSystem whole{square, b.shaped(states, outputs, "a row for each state, and a column for each output"),
                             c.shaped(inputs, states, "a row for each input, and a column for each state"),
                             d.shaped(inputs, outputs, ports)};
    system = form == Form::Continuous ? whole.sampled(1 / node.rate()) : whole;
}

} // namespace rtloop
