#include <algorithm>

#include "Stage.h"

namespace rtloop {

class PackBlock final : public Stage {
    void declare(Declaration& node) override {
        node.inputList(parts_, "in", "Scalars and vectors, in order");
        declareOut(node, "All their elements").isVector = true;
    }

    void prepare(Setup& setup) override {
        std::size_t width = 0;
        for (const Input& part : parts_) {
            passBack(setup, part, width);
            width += part.size();
        }
        out_.resize(width);
    }

    void step(const Cycle&) override {
        double* next = out_.data();
        for (const Input& part : parts_)
            next = std::copy_n(part.data(), part.size(), next);
    }

    Reach reachThrough(std::size_t first, std::size_t element) const noexcept override {
        return reach(first + element);
    }

    InputList parts_;
};

RTLOOP_NODE_TYPE(PackBlock, "pack", "Joins signals into one vector.");

} // namespace rtloop
