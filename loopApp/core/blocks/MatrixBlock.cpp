#include <cfloat>
#include <new>

#include "ArrayFile.h"
#include "Conditions.h"
#include "Foreseeable.h"
#include "Inputs.h"
#include "PackedMatrix.h"

namespace rtloop {

class MatrixBlock final : public Block, public FixedSlopes, public Pooling, public Linearizable, public Foreseeable {
    /// In either precision, the parameter and its records hold doubles.
    static constexpr std::size_t mostMegabytes = 256;
    static constexpr std::size_t mostNumbers = (mostMegabytes << 20) / sizeof(double);

    void declare(Declaration& node) override {
        node.input(in_, "in", "Vector with an element for each column");
        rows_ = node.option("rows", Spec::integer().range(1, mostNumbers),
                            "Needed only if the matrix is to come from its PV; it then starts as zeros")
                    .integer();
        inFloat_ = node.option("precision", Spec::choice({"double", "float"}),
                               "Precision of the matrix and the sums; `float` halves the memory that a cycle reads")
                       .flag();
        file_ = std::make_unique<ArrayFile>(node, "file", "matrix");
        const double largest = inFloat_ ? FLT_MAX : INFINITY;
        node.parameter(matrix_, "matrix", file_->spec().range(-largest, largest).length(0, mostNumbers),
                       "Matrix elements, row by row; the shape is fixed at set-up. A 0 masks its input")
            .bumpless();
        node.output(out_, "out", "matrix times in").flows(Flow::Mixed).timeless().isVector = true;
        inFloat_ ? derive(node, floats_) : derive(node, doubles_);
    }

    template <typename Packed>
    void derive(Declaration& node, Derived<Packed>& packed) {
        node.derive(packed, [this](const Values& values) {
            const std::vector<double>& numbers = values[matrix_].array();
            return allocating(numbers.size(), [&] { return Packed(numbers, in_.size()); });
        });
    }

    template <typename Action>
    auto allocating(std::size_t numbers, Action action) const {
        try {
            return action();
        } catch (const std::bad_alloc&) {
            const std::size_t bytes = numbers * (sizeof(double) + (inFloat_ ? sizeof(float) : sizeof(double)));
            throw Error("not enough memory: the matrix needs " + std::to_string((bytes + (1 << 20) - 1) >> 20) +
                        " MB, besides what its records take");
        }
    }

    void prepare(Setup& setup) override {
        const std::size_t columns = in_.size();
        const std::size_t given = matrix_.array().size();
        if (rows_ == 0 && given == 0)
            throw Error("it needs file=, matrix=, or rows= for a matrix that comes from its PV");
        file_->requireColumns(columns, "one for each element of in");
        if (rows_ == 0 && given % columns != 0)
            throw Error("matrix has " + std::to_string(given) + " numbers. Accepted: whole rows of " +
                        std::to_string(columns) + ", one for each element of in.");
        const std::size_t rows = rows_ != 0 ? rows_ : given / columns;
        file_->requireShape(rows, columns, "as rows= and in say");
        if (rows > mostNumbers / columns)
            throw Error("the matrix would be " + std::to_string(rows) + " by " + std::to_string(columns) +
                        ". Accepted: up to " + std::to_string(mostNumbers) + " numbers, which take " +
                        std::to_string(mostMegabytes) + " MB.");
        file_.reset();
        allocating(rows * columns, [&] { fixLength(setup, matrix_, rows * columns, columns); });
        out_.resize(rows);
        if (inFloat_)
            floatScratch_ = {rows, columns};
        else
            doubleScratch_ = {rows, columns};
    }

    void step(const Cycle& cycle) override {
        if (inFloat_)
            floats_->multiply(in_.data(), floatScratch_, out_.data(), sweepOf(cycle.tick));
        else
            doubles_->multiply(in_.data(), doubleScratch_, out_.data(), sweepOf(cycle.tick));
    }

    Foreseen foresee(std::size_t index, const Values& values, const ForeseenSignals& signals) const override {
        Foreseen sum{0};
        const double* const row = &values[matrix_].array()[index * in_.size()];
        for (std::size_t column = 0; column < in_.size() && !std::isnan(sum.value); ++column)
            if (row[column] != 0)
                sum = sum + signals.of(in_, column).times({row[column]});
        return sum;
    }

    void relate(const Output&, std::size_t row, Relation& relation) const noexcept override {
        relation.addAll(in_, &matrix_.array()[row * in_.size()]);
    }

    void linearize(const Output& out, std::size_t row, LinearForm& form) const override {
        const LinearForm::Id to = form.of(out, row);
        for (std::size_t column = 0; column < in_.size(); ++column)
            if (const double slope = matrix_.array()[row * in_.size() + column]; slope != 0)
                form.add(to, inFloat_ ? static_cast<float>(slope) : slope, form.of(in_, column));
    }

    Input in_;
    Output out_;
    Parameter matrix_;
    Derived<PackedMatrix<float>> floats_;
    Derived<PackedMatrix<double>> doubles_;
    PackedMatrix<float>::Scratch floatScratch_;
    PackedMatrix<double>::Scratch doubleScratch_;
    std::unique_ptr<ArrayFile> file_;
    std::size_t rows_ = 0;
    bool inFloat_ = false;
};

RTLOOP_NODE_TYPE(MatrixBlock, "matrix", "Multiplies a vector by a matrix.");

} // namespace rtloop
