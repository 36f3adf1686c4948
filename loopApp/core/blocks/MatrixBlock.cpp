#include <cfloat>

#include "ArrayFile.h"
#include "FloatMatrix.h"
#include "Inputs.h"

namespace rtloop {

class MatrixBlock final : public Block {
    static constexpr std::size_t longestSide = FloatMatrix::mostColumns;

    void declare(Declaration& node) override {
        node.input(in_, "in", "Vector with an element for each column");
        rows_ = node.option("rows", Spec::integer().range(1, longestSide),
                            "Needed only if the matrix is to come from its PV; it then starts as zeros")
                    .integer();
        inFloat_ = node.option("precision", Spec::choice({"double", "float"}),
                               "Of the matrix and the sums; `float` halves the memory that a cycle reads")
                       .flag();
        file_ = std::make_unique<ArrayFile>(node, "file", "matrix");
        const double largest = inFloat_ ? FLT_MAX : INFINITY;
        node.parameter(matrix_, "matrix", file_->spec().range(-largest, largest).length(0, longestSide * longestSide),
                       "Row by row; the shape is fixed at set-up. A 0 masks its input")
            .bumpless();
        node.output(out_, "out", "matrix times in").flows(Flow::Mixed).timeless().isVector = true;
        node.derive(floats_, [this](const Values& values) {
            return inFloat_ ? FloatMatrix(values[matrix_].array(), in_.size()) : FloatMatrix();
        });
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
        if (rows > longestSide || columns > longestSide)
            throw Error("the matrix would be " + std::to_string(rows) + " by " + std::to_string(columns) +
                        ". Accepted: up to 512 by 512.");
        file_.reset();
        fixLength(setup, matrix_, rows * columns);
        out_.resize(rows);
        cleaned_.resize(columns);
        kernels_ = &chooseKernels();
    }

    void step(const Cycle& cycle) override {
        multiply(in_.data(), cycle);
        // A bad input spoils every row, since even 0 times it is NaN.
        if (RTLOOP_RARELY(!std::isfinite(out_[0])))
            multiplyMasked(cycle);
    }

    void multiply(const double* in, const Cycle& cycle) noexcept {
        const Sweep sweep = sweepOf(cycle.tick);
        if (inFloat_)
            floats_->multiply(*kernels_, in, out_.data(), sweep);
        else
            kernels_->multiply({matrix_.array().data(), out_.size(), in_.size()}, in, out_.data(), sweep);
    }

    void multiplyMasked(const Cycle& cycle) noexcept {
        const double largest = inFloat_ ? FLT_MAX : DBL_MAX;
        const auto isGood = [&](std::size_t column) { return std::fabs(in_[column]) <= largest; };
        for (std::size_t column = 0; column < in_.size(); ++column)
            cleaned_[column] = isGood(column) ? in_[column] : 0;
        multiply(cleaned_.data(), cycle);
        for (std::size_t column = 0; column < in_.size(); ++column)
            for (std::size_t row = 0; !isGood(column) && row < out_.size(); ++row)
                out_[row] = matrix_.array()[row * in_.size() + column] == 0 ? out_[row] : NAN;
    }

    void relate(const Output&, std::size_t row, Relation& relation) const noexcept override {
        relation.addAll(in_, &matrix_.array()[row * in_.size()]);
    }

    const Kernels* kernels_ = nullptr;
    Input in_;
    Output out_;
    Parameter matrix_;
    Derived<FloatMatrix> floats_;
    std::vector<double> cleaned_;
    std::unique_ptr<ArrayFile> file_;
    std::size_t rows_ = 0;
    bool inFloat_ = false;
};

RTLOOP_NODE_TYPE(MatrixBlock, "matrix", "Multiplies a vector by a matrix of up to 512 × 512.");

} // namespace rtloop
