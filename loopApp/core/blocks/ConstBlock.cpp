#include <algorithm>

#include <rtloop/engine/Block.h>

#include "ArrayFile.h"
#include "Foreseeable.h"

namespace rtloop {

class ConstBlock final : public Block, public Foreseeable {
    void declare(Declaration& node) override {
        InputSpec& value = node.input(value_, "value", "The value; a vector goes in brackets").initial(0);
        if (const ArrayFile file(node, "file", "value"); file.given())
            value.constant = Spec::array(file.vector(Spec::array().length(1, mostChannels)).array());
        node.output(out_, "out", "The value").widthOf(value_).flows(OutputSpec::Flow::Elementwise).timeless();
        node.shareUnit({value_, out_});
    }

    void step(const Cycle&) override { std::copy_n(value_.data(), out_.size(), out_.data()); }

    Foreseen foresee(std::size_t index, const Values&, const ForeseenSignals& signals) const override {
        return signals.of(value_, index);
    }

    void relate(const Output&, std::size_t index, Relation& relation) const noexcept override {
        relation.add(value_, index, 1);
    }

    Input value_;
    Output out_;
};

RTLOOP_NODE_TYPE(ConstBlock, "const", "A number or a vector from a PV or a file, for several blocks to share.");

} // namespace rtloop
