#include "CalcMemory.h"
#include "CalcSlopes.h"
#include "Inputs.h"
#include "WhileDisabled.h"

namespace rtloop {

class CalcBlock final : public Block {
    static constexpr std::size_t letters = Expression::letters;

    void declare(Declaration& node) override {
        for (std::size_t letter = 0; letter < letters; ++letter) {
            const std::string name(1, static_cast<char>('a' + letter));
            const std::string variable(1, static_cast<char>('A' + letter));
            node.input(inputs_[letter], name, "The variable " + variable).optional();
        }
        node.parameter(text_, "expr", Spec::text().length(1, 255).required(),
                       "Expression, as in the calc record; quote it if it has spaces")
            .bumpless();
        whileDisabled_ = declareWhileDisabled(node, "VAL and assigned variables");
        outSpec_ = &node.output(out_, "out", "Value of the expression").flows(Flow::Elementwise).marksItself();
        node.derive(expression_, [this](const Values& values) { return compile(values[text_].text); });
    }

    Expression compile(const std::string& text) const {
        return withContext("\"" + text + "\"", [&] { return Expression(text, wired_); });
    }

    void prepare(Setup& setup) override {
        InputList wired;
        for (std::size_t letter = 0; letter < letters; ++letter) {
            if (inputs_[letter].wired()) {
                wired.push_back(inputs_[letter]);
                wired_ |= Expression::Letters{1} << letter;
            }
        }
        out_.resize(commonWidth(wired));
        keepArrays(setup, out_.size(), memories_, hasStarted_);
        const Expression first = compile(text_.value().text);
        outSpec_->isTimeless = !first.remembers() && !first.readsTheLoop;
    }

    void fitIn(const Surroundings& graph, Setup&) override {
        for (std::size_t letter = 0; letter < letters; ++letter) {
            controlled_ |= graph.isControlled(inputs_[letter]) ? Expression::Letters{1} << letter : 0;
            steered_ |= graph.isGuided(inputs_[letter]) ? Expression::Letters{1} << letter : 0;
            if (inputs_[letter].wired() && graph.isConstant(inputs_[letter]))
                coefficients_ |= Expression::Letters{1} << letter;
        }
        coefficients_ = controlled_ == 0 ? 0 : coefficients_;
        isWatched_ = graph.isWatched(out_);
        leads_ = graph.commands(out_) && controlled_ == 0;
    }

    void step(const Cycle& cycle) override {
        const Expression& expression = *expression_;
        words_ = {cycle.cappedDt, cycle.dt, cycle.time, cycle.enabled ? 1.0 : 0.0};
        const bool mayBeMarked = wired_ != 0 && inputs_[__builtin_ctzl(wired_)].mayBeMarked();
        for (std::size_t i = 0; i < memories_.size(); ++i) {
            CalcState state = memories_[i];
            load(state, i);
            const bool runs =
                RTLOOP_USUALLY(!expression.remembers() || (cycle.enabled && hasStarted_[i])) || start(state, i, cycle);
            if (coefficients_ != 0)
                watchCoefficients(state, i, cycle);
            if (RTLOOP_RARELY(mayBeMarked))
                mark(state, i);
            expression.evaluate(state);
            // A result that stands still may have gone flat.
            if ((expression.inputs & controlled_) != 0 && (expression.branches || out_[i] == state.result))
                out_.noteLimit(i);
            // What would spoil the memory is left out of it, and shows in its own cycle.
            const bool spoils = expression.remembered != 0 && !isMemoryFinite(state);
            out_[i] = spoils ? NAN : state.result;
            if (runs && expression.remembers() && std::isfinite(out_[i])) {
                memories_[i] = state;
                hasStarted_[i] = 1;
            } else if (!expression.remembers() && std::isfinite(state.result)) {
                memories_[i].result = state.result; // for a later expression with VAL
            }
        }
    }

    /// A number that scales what a controller gives is a gain. One that is only added to it acts as an offset does.
    void watchCoefficients(const CalcState& state, std::size_t i, const Cycle& cycle) noexcept {
        const Expression::Letters watched = coefficients_ & expression_->inputs & ~expression_->remembered;
        bool hasChanged = false;
        for (Expression::Letters left = watched; left != 0; left &= left - 1)
            hasChanged |= memories_[i].variables[__builtin_ctzl(left)] != state.variables[__builtin_ctzl(left)];
        if (RTLOOP_USUALLY(!hasChanged))
            return;
        CalcState before = state;
        for (Expression::Letters left = watched; left != 0; left &= left - 1)
            std::swap(before.variables[__builtin_ctzl(left)], memories_[i].variables[__builtin_ctzl(left)]);
        for (Expression::Letters left = controlled_ & expression_->inputs; cycle.enabled && left != 0; left &= left - 1)
            out_.mark(i, changesSlope(*expression_, before, state, __builtin_ctzl(left)) ? Mark::jump : 0);
    }

    bool isMemoryFinite(const CalcState& state) const noexcept {
        bool isGood = true;
        for (std::size_t letter = 0; letter < letters; ++letter)
            isGood &= std::isfinite(state.variables[letter]) || !Expression::has(expression_->remembered, letter);
        return isGood;
    }

    void load(CalcState& state, std::size_t element, const Rest& rest = Rest(nullptr)) const noexcept {
        for (Expression::Letters left = wired_; left != 0; left &= left - 1)
            state.variables[__builtin_ctzl(left)] = rest.of(inputs_[__builtin_ctzl(left)], element);
        for (std::size_t word = 0; expression_->readsTheLoop && word < words_.size(); ++word)
            if (const int letter = expression_->letterOf[word]; letter >= 0)
                state.variables[letter] = words_[word];
    }

    /// For a cycle that is disabled, or the first: sets the memory, and returns whether the cycle's is to be kept.
    bool start(CalcState& state, std::size_t i, const Cycle& cycle) noexcept {
        const Expression& expression = *expression_;
        const bool isAuto = whileDisabled_ == WhileDisabled::Auto;
        CalcState steady = state;
        const bool isFilter = isAuto && !leads_ && forgets(expression, state);
        const bool hasSteadyState = isAuto &&
                                    (isWatched_ || (!cycle.enabled && (leads_ || (isFilter && !hasStarted_[i])))) &&
                                    findSteadyState(expression, steady);
        if (hasSteadyState && !leads_ && !hasStarted_[i])
            state = steady;
        if (cycle.enabled || isFilter || (hasSteadyState && isWatched_) || whileDisabled_ == WhileDisabled::Run)
            return true;
        // A bad sample says nothing of what the expression is.
        if (CalcState tried = state;
            whileDisabled_ == WhileDisabled::Hold || (isAuto && !leads_ && expression.evaluate(tried) != 0))
            return false;
        state = memories_[i] = {};
        hasStarted_[i] = 0;
        load(state, i);
        // It is a filter that is kept from running, since it is the law itself.
        out_.mark(i, hasSteadyState ? Mark::unready : 0);
        return false;
    }

    void mark(const CalcState& state, std::size_t i) noexcept {
        for (Expression::Letters left = expression_->inputs; left != 0; left &= left - 1)
            if (const Marks marks = inputs_[__builtin_ctzl(left)].marks(i))
                out_.mark(i, marksFrom(*expression_, state, __builtin_ctzl(left), marks));
    }

    void relate(const Output&, std::size_t i, Relation& relation) const noexcept override {
        const Expression& expression = *expression_;
        CalcState state = memories_[i];
        load(state, i, relation.rest);
        CalcState after = state;
        const Expression::Letters bad = expression.evaluate(after);
        relation.isKnown = !expression.remembers() || bad != 0;
        for (std::size_t letter = 0; relation.isKnown && letter < letters; ++letter) {
            if (Expression::has(bad & wired_, letter))
                relation.add(inputs_[letter], i, 0);
            else if (Expression::has(expression.inputs, letter))
                describeTerm(state, letter, i, relation);
        }
        relation.gives(after.result);
    }

    /// Finding a slope is costly, and an input that nothing steers needs none.
    void describeTerm(const CalcState& state, std::size_t letter, std::size_t i, Relation& relation) const noexcept {
        Relation::Term& term = relation.add(inputs_[letter], i, 0);
        term.isIgnored = !std::isfinite(state.variables[letter]);
        if (term.isIgnored || !Expression::has(steered_, letter))
            return;
        describeInput(*expression_, state, letter, term);
        if (const double present = inputs_[letter][i]; expression_->branches && present != state.variables[letter])
            addEdgeBetween(*expression_, state, letter, present, term);
    }

    /// Its branch is the set of inputs that the result follows.
    std::optional<Regime> regime(const Output&, std::size_t i, Tone tone) const noexcept override {
        Regime regime;
        if (!expression_->branches)
            return regime;
        CalcState state = memories_[i];
        load(state, i);
        for (std::size_t letter = 0; letter < letters; ++letter) {
            if (!Expression::has(expression_->inputs, letter) || !tone.reaches(inputs_[letter], i))
                continue;
            Relation::Term term;
            regime.isLimited |= describeInput(*expression_, state, letter, term);
            if (!term.isIgnored && term.lowest == -INFINITY && term.highest == INFINITY)
                regime.branch |= 1U << letter;
        }
        return regime;
    }

    std::array<Input, letters> inputs_;
    Parameter text_;
    Derived<Expression> expression_;
    Output out_;
    OutputSpec* outSpec_ = nullptr;
    WhileDisabled whileDisabled_ = WhileDisabled::Auto;
    Expression::Letters wired_ = 0, controlled_ = 0, steered_ = 0, coefficients_ = 0;
    bool isWatched_ = false;
    /// It works a command out from measurements, so its memory may be a controller's.
    bool leads_ = false;
    std::array<double, Expression::words> words_{};
    std::vector<CalcState> memories_;
    std::vector<char> hasStarted_;
};

RTLOOP_NODE_TYPE(CalcBlock, "calc",
                 "Works out an expression of the calc record, for each element. It can also read `TIME` and `DT` in "
                 "seconds, `CAPPEDDT` to integrate by, and `ENABLED`. The result is NaN if it depends on an input that "
                 "is not finite, other than through ISNAN, ISINF or FINITE. RNDM is refused.");

} // namespace rtloop
