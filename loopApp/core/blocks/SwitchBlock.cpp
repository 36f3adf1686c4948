#include "Director.h"
#include "Foreseeable.h"
#include "Inputs.h"

namespace rtloop {

class SwitchBlock final : public Block, public Linearizable, public PassesNans, public Foreseeable {
    static constexpr std::size_t none = SIZE_MAX;

    void declare(Declaration& node) override {
        node.inputList(choices_, "in", "Signals of one width, and scalars");
        node.input(select_, "select", "Which one, counted from 0; any other value gives NaN")
            .serves(Role::Condition)
            .width(1)
            .constant = Spec::integer(0).range(0, std::max<double>(choices_.size(), 1) - 1);
        node.output(out_, "out", "Selected signal").flows(Flow::Elementwise).timeless();
        node.shareUnit({choices_.begin(), choices_.end()});
        node.sharedUnits.back().emplace_back(out_);
    }

    void prepare(Setup& setup) override {
        out_.resize(commonWidth(choices_));
        setup.keep(selected_);
        setup.keep(hasStepped_);
    }

    void fitIn(const Surroundings& graph, Setup&) override {
        for (const Input& choice : choices_)
            isConstant_.push_back(graph.isConstant(choice));
    }

    void step(const Cycle&) override {
        const double select = select_.value();
        const bool isChoice = select >= 0 && select < choices_.size() && select == std::floor(select);
        const std::size_t before = std::exchange(selected_, isChoice ? static_cast<std::size_t>(select) : none);
        if (isChoice && choices_[selected_].size() == out_.size())
            std::copy_n(choices_[selected_].data(), out_.size(), out_.data());
        else
            std::fill_n(out_.data(), out_.size(), isChoice ? choices_[selected_].value() : NAN);
        const bool hasMoved = std::exchange(hasStepped_, true) && selected_ != before;
        for (std::size_t i = 0; RTLOOP_RARELY(hasMoved) && i < out_.size(); ++i)
            out_.mark(i, isChoice && isConstant_[selected_] ? Mark::cut : Mark::jump);
    }

    Foreseen foresee(std::size_t index, const Values&, const ForeseenSignals& signals) const override {
        const double select = signals.of(select_, 0).value;
        if (!(select >= 0 && select < choices_.size() && select == std::floor(select)))
            return {};
        const auto choice = static_cast<std::size_t>(select);
        return signals.of(choices_[choice], index) + Foreseen{0, 0, nullptr, choice + 1};
    }

    void relate(const Output&, std::size_t index, Relation& relation) const noexcept override {
        for (std::size_t choice = 0; choice < choices_.size(); ++choice)
            relation.add(choices_[choice], index, 1).standsBy = choice != selected_;
        relation.isConstant = selected_ != none && isConstant_[selected_];
    }

    bool isSureToUse(const Input& in, const Values&, const std::vector<double>& known) const override {
        const double select = known[select_.offset()];
        return &in == &select_ ||
               (select >= 0 && select < choices_.size() && &in == &choices_[static_cast<std::size_t>(select)]);
    }

    void linearize(const Output& out, std::size_t index, LinearForm& form) const override {
        const LinearForm::Id to = form.of(out, index);
        for (std::size_t choice = 0; choice < choices_.size(); ++choice) {
            const LinearForm::Id from = form.of(choices_[choice], index);
            form.add(to, choice == selected_ ? 1 : 0, from);
            form.dependsOn(form.of(select_, 0), from, to);
            if (select_.value() != static_cast<double>(selected_) && !select_.isWritten())
                form.refuse(from, to, "has yet to follow select: run the loop on");
        }
    }

    InputList choices_;
    Input select_;
    Output out_;
    std::vector<bool> isConstant_;
    std::size_t selected_ = none;
    bool hasStepped_ = false;
};

RTLOOP_NODE_TYPE(SwitchBlock, "switch",
                 "Passes on one of several signals. A controller that is not selected tracks it. A change is bumpless, "
                 "unless it is to a constant.");

} // namespace rtloop
