#include <cfloat>

#include <rtloop/engine/Block.h>

#include "ArrayFile.h"
#include "FloatMatrix.h"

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
                       "Row by row; the shape is fixed at set-up");
        node.output(out_, "out", "matrix times in").isVector = true;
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
        kernels_ = &chooseKernels();
    }

    void step(const Cycle& cycle) override {
        const Sweep sweep = sweepOf(cycle.tick);
        if (inFloat_)
            floats_->multiply(*kernels_, in_.data(), out_.data(), sweep);
        else
            kernels_->multiply({matrix_.array().data(), out_.size(), in_.size()}, in_.data(), out_.data(), sweep);
    }

    const Kernels* kernels_ = nullptr;
    Input in_;
    Output out_;
    Parameter matrix_;
    Derived<FloatMatrix> floats_;
    std::unique_ptr<ArrayFile> file_;
    std::size_t rows_ = 0;
    bool inFloat_ = false;
};

RTLOOP_NODE_TYPE(MatrixBlock, "matrix", "Multiplies a vector by a matrix of up to 512 × 512.");

} // namespace rtloop
