#pragma once

#include <rtloop/engine/Io.h>

#include "Disturbed.h"
#include "LinearForm.h"
#include "Noise.h"
#include "Poles.h"
#include "SimCoupling.h"
#include "SimPlant.h"

namespace rtloop {

/// read() and write() only copy registers, as with a memory-mapped converter. The plant is the outside world,
/// so it moves after the cycle.
class SimIo : public Io, public LinearizablePlant, public Disturbed {
protected:
    enum class PlantKind { Loopback, Lowpass, Resonant, Continuous, Discrete };

    void declare(Declaration& node) override {
        const Value givenInputs = node.option("inputs", Spec::integer(4).range(0, mostChannels),
                                              "Input channels; by default as many as the plant's matrices need");
        const Value givenOutputs = node.option("outputs", Spec::integer(2).range(0, mostChannels),
                                               "Output channels; by default as many as the plant's matrices need");
        const auto kind =
            node.option("plant", Spec::choice({"loopback", "lowpass", "resonant", "continuous", "discrete"}),
                        "What follows each output. The last two are one state-space system for all")
                .choice<PlantKind>();
        SimCoupling coupling(node,
                             kind == PlantKind::Continuous ? SimCoupling::Form::Continuous
                             : kind == PlantKind::Discrete ? SimCoupling::Form::Discrete
                                                           : SimCoupling::Form::Response,
                             givenInputs, givenOutputs);
        const std::size_t inputs = coupling.inputs, outputs = coupling.outputs;
        system_ = std::move(coupling.system);
        const double frequency =
            node.option("frequency", Spec::number(100).unit("Hz").range(1e-3, 1e6), "The plant's corner or resonance")
                .number;
        const double q = node.option("q", Spec::number(10).range(0.51, 1e6), "The resonance's quality factor").number;
        const double delay =
            node.option("delay", Spec::number(0).unit("s").range(0, 10), "Dead time before the plant, rounded to ticks")
                .number;
        const double range =
            node.option("range", Spec::number(10).unit("V").positive(), "The converters span -range to +range").number;
        const bool quantise = node.option("quantise", Spec::flag(), "Round and clip as 16-bit converters do").flag();
        noise_ = Noise(node.option("seed", Spec::integer(1).atLeast(0), "Random seed of the noise").integer());
        node.parameter(noiseLevel_, "noise", Spec::number(0).unit("V").atLeast(0),
                       "Gaussian noise on every input, rms");
        declareDisturbance(node, inputs);
        node.parameter(disturbanceFrequency_, "disturbanceFrequency", Spec::number(0).unit("Hz").atLeast(0),
                       "Makes the disturbance a cosine; 0 is steady");
        inputs_ = inputs;
        outputs_ = outputs;
        node.wantsAfterCycle = node.needsTheIoc = node.runsOffline = true;
        declareChannels(node, range, quantise);

        period_ = toSeconds(node.loop.period());
        step_ = quantise ? range / 32768 : 0;
        if (kind == PlantKind::Lowpass || kind == PlantKind::Resonant)
            plant_ = kind == PlantKind::Lowpass ? SimPlant::lowpass(frequency, 1 / node.rate())
                                                : SimPlant::resonant(frequency, q, 1 / node.rate());
        delayTicks_ = delay > 0 ? std::llround(delay * node.rate()) : 0;
        if (delayTicks_ * outputs > mostDelayedValues)
            throw Error("delay is too long: ticks times outputs can be " + std::to_string(mostDelayedValues));
        movesByItself_ = kind != PlantKind::Loopback || delayTicks_ > 0;
        isLoopedBack_ = !movesByItself_ && !quantise && !system_;
    }

    virtual void declareChannels(Declaration& node, double range, bool quantise) {
        ai_.declare(node, "ai", inputs_, "V", "Simulated input");
        ao_.declare(node, "ao", outputs_, "V", "Simulated output");
        for (std::size_t channel = 0; channel < outputs_; ++channel)
            ao_.restrict(channel, -range, range);
        for (std::size_t channel = 0; quantise && channel < inputs_; ++channel)
            ai_.rails(channel, -range, range / 32768 * 32767);
    }

    /// As an input that is given numbers, it is a vector only if the script makes it one.
    void declareDisturbance(Declaration& node, std::size_t inputs) {
        const Options::Given* const typed = node.options.find("disturbance");
        hasDisturbances_ = (typed && typed->text.rfind('[', 0) == 0) || node.options.find("disturbance.file");
        node.parameter(disturbance_, "disturbance",
                       (hasDisturbances_ ? Spec::array().length(inputs, inputs) : Spec::number(0)).unit("V"),
                       "Added to every input; a vector in the script has an element for each");
        node.options.describeLast("a number in V, or a vector");
        node.options.shapeLast(Options::Declared::Form::Signal); // which takes a vector or a file too
    }

    void prepare(Setup& setup) override {
        adc_.resize(inputs_);
        dac_.resize(std::max(inputs_, outputs_));
        setup.keepWarm(adc_);
        setup.keepWarm(dac_);
        plants_ = system_ ? outputs_ : std::min(inputs_, outputs_);
        positions_.resize(system_ ? plants_ : inputs_);
        velocities_.resize(plants_);
        drives_.resize(plants_);
        delayLine_.resize(delayTicks_ * plants_);
        if (!system_)
            return;
        coupled_ = std::make_unique<LinearPlant>(*system_);
        isUnstable_ = system_->a.rows != 0 && spectralRadius(system_->a.numbers, system_->a.rows) > 1 + 1e-7;
    }

    void open() override {}
    void start() override { sample(); }

    [[gnu::hot]] bool read(const Cycle& cycle) override {
        if (RTLOOP_RARELY((cycle.missed | cycle.afresh) != 0))
            catchUp(cycle);
        ai_.setAll(adc_.data());
        return true;
    }

    [[gnu::hot]] bool write() override {
        ao_.copyTo(dac_.data());
        return true;
    }

    void afterCycle(const Cycle& cycle) noexcept override {
        if (!isLoopedBack_)
            advancePlants();
        advanceDisturbance(period_ > 0 ? period_ : cycle.dt);
        sample();
    }

    /// The world does not wait for a late loop. The work is bounded, so a very long stall is cut short.
    [[gnu::cold, gnu::noinline]] void catchUp(const Cycle& cycle) noexcept {
        const std::uint64_t ticks = cycle.missed;
        // It has run away since the trip, and no law could bring it back.
        const bool restarts = cycle.afresh && isUnstable_;
        if (restarts)
            coupled_->reset();
        if (ticks == 0 && !restarts)
            return;
        const std::size_t most = coupled_ ? std::min<std::size_t>(4096, (1 << 22) / (coupled_->work() + 32 * plants_))
                                          : 8192 / (1 + plants_);
        const std::uint64_t steps = std::min<std::uint64_t>(ticks, 1 + most);
        for (std::uint64_t done = 0; movesByItself_ && done < steps; ++done)
            advancePlants();
        advanceDisturbance(period_ * ticks);
        sample();
    }

    void advancePlants() noexcept {
        const double* drives = dac_.data();
        if (step_ > 0 || delayTicks_ > 0) {
            std::transform(drives, drives + plants_, drives_.begin(),
                           [this](double volts) { return converted(volts); });
            if (delayTicks_ > 0)
                std::swap_ranges(drives_.begin(), drives_.end(), delayLine_.data() + oldestDelayed_ * plants_);
            drives = drives_.data();
        }
        plant_.advance(drives, positions_.data(), velocities_.data(), plants_);
        if (RTLOOP_RARELY(coupled_ != nullptr))
            coupled_->advance(positions_.data());
        if (++oldestDelayed_ >= delayTicks_)
            oldestDelayed_ = 0;
    }

    void advanceDisturbance(double seconds) noexcept {
        turns_ = disturbanceFrequency_ > 0 ? std::fmod(turns_ + disturbanceFrequency_ * seconds, 1) : 0;
    }

    void sample() noexcept {
        const double swing = turns_ == 0 ? 1 : std::cos(2 * M_PI * turns_);
        const double* const levels = isLoopedBack_ ? dac_.data() : positions_.data();
        if (RTLOOP_RARELY(coupled_ || hasDisturbances_))
            observeEach(levels, swing);
        else
            SimPlant::observe(levels, disturbance_ * swing, adc_.data(), adc_.size());
        for (std::size_t i = 0; (noiseLevel_ > 0 || step_ > 0) && i < adc_.size(); ++i)
            adc_[i] = converted(adc_[i] + (noiseLevel_ > 0 ? noiseLevel_ * noise_.gaussian() : 0));
    }

    [[gnu::noinline]] void observeEach(const double* levels, double swing) noexcept {
        if (coupled_)
            coupled_->observe(adc_.data());
        else
            std::copy_n(levels, adc_.size(), adc_.data());
        const double* const each = hasDisturbances_ ? disturbance_.array().data() : nullptr;
        for (std::size_t i = 0; i < adc_.size(); ++i)
            adc_[i] += swing * (each ? each[i] : disturbance_);
    }

    double addedTo(std::size_t channel) noexcept override {
        return std::cos(2 * M_PI * turns_) * (hasDisturbances_ ? disturbance_.array()[channel] : disturbance_) +
               (noiseLevel_ > 0 ? noiseLevel_ * noise_.gaussian() : 0);
    }

    void linearize(const std::vector<LinearForm::Id>& drives, const std::vector<LinearForm::Id>& readings,
                   LinearForm& form) const override {
        std::vector<LinearForm::Id> delayed, positions;
        for (std::size_t i = 0; i < plants_; ++i) {
            delayed.push_back(form.delayed(drives[i], delayTicks_));
            positions.push_back(plant_.linearize(delayed.back(), form));
            if (!system_)
                form.add(readings[i], 1, positions.back());
        }
        if (system_)
            form.addPlant(*system_, delayed, positions, readings);
    }

    double converted(double volts) const noexcept {
        return step_ > 0 ? step_ * std::clamp(std::nearbyint(volts / step_), -32768.0, 32767.0) : volts;
    }

    static constexpr std::size_t mostDelayedValues = 1000000;

    Sensors ai_;
    CycleVector<double> adc_, dac_;
    Actuators ao_;
    Parameter noiseLevel_, disturbance_, disturbanceFrequency_;
    SimPlant plant_;
    std::size_t plants_ = 0;
    /// Behind those, from all of them to every input.
    std::unique_ptr<LinearPlant> coupled_;
    /// An input with no plant stays at 0.
    CycleVector<double> positions_, velocities_, drives_;
    std::vector<double> delayLine_;
    std::size_t delayTicks_ = 0;
    std::size_t oldestDelayed_ = 0;
    bool movesByItself_ = false;
    /// Each input is simply its output, so the plants need no state.
    bool isLoopedBack_ = false;
    bool hasDisturbances_ = false, isUnstable_ = false;
    double period_ = 0;
    double step_ = 0;
    double turns_ = 0;
    Noise noise_;
    std::optional<LinearSystem> system_;
    std::size_t inputs_ = 0, outputs_ = 0;
};

} // namespace rtloop
