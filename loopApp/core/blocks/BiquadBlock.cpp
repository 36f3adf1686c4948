// The four ways to give a cascade its coefficients.
#include <algorithm>
#include <array>

#include <rtloop/options/Numbers.h>

#include "ArrayFile.h"
#include "Cascade.h"
#include "Sampling.h"

namespace rtloop {

class BiquadBlock final : public Cascade {
    static constexpr std::size_t mostSections = 16;
    static constexpr std::size_t perSection = 6;

    void declare(Declaration& node) override {
        declareSignals(node, AtRest::Other, "Filtered signal");
        const ArrayFile file(node, "file", "sos");
        file.requireColumns(perSection, "b0 b1 b2 a0 a1 a2");
        node.parameter(sos_, "sos", file.spec({1, 0, 0, 1, 0, 0}).length(perSection, perSection * mostSections),
                       "Coefficients b0 b1 b2 a0 a1 a2, a row for each section, as in scipy and MATLAB")
            .bumpless();
        node.parameters.back().rowLength = perSection;
        sampling_ = {node, Sampling::spec(), Sampling::Methods::TustinOnly};
        declareSections(node, mostSections, [this](const Values& values) { return normalised(values[sos_].array()); });
    }

    /// A section in falling powers of s, by Tustin's method. One of a lower order gets no pole at z = -1.
    std::array<double, perSection> discretised(const double* row) const {
        const std::size_t order = row[3] != 0 ? 2 : row[4] != 0 ? 1 : 0;
        if (std::any_of(row, row + 2 - order, [](double number) { return number != 0; }))
            throw Error("a section has more zeros than poles");
        std::array<double, perSection> made{};
        const double h = sampling_.halfStep();
        for (const std::size_t at : {0, 3}) {
            const double x = row[at], y = row[at + 1] * h, z = row[at + 2] * h * h;
            made[at] = x + y + z;
            made[at + 1] = order == 2 ? 2 * (z - x) : order == 1 ? z - y : 0;
            made[at + 2] = order == 2 ? x - y + z : 0;
        }
        // As for the corner of a lowpass.
        if (std::fabs(made[3] + made[4] + made[5]) < 4e-13 * std::fabs(made[3]))
            throw Error("a section integrates, or is too slow for this rate. Accepted: a transferfunction block.");
        return made;
    }

    Sections normalised(const std::vector<double>& sos) const {
        if (sos.size() % perSection != 0)
            throw Error("the length of sos is " + std::to_string(sos.size()) +
                        ". Accepted: six numbers for each section, b0 b1 b2 a0 a1 a2.");
        Sections sections;
        for (std::size_t first = 0; first < sos.size(); first += perSection) {
            const auto made = sampling_.isContinuous() ? discretised(&sos[first]) : std::array<double, perSection>();
            const double* const row = sampling_.isContinuous() ? made.data() : &sos[first];
            const double a0 = row[3];
            if (a0 == 0)
                throw Error("a0 of section " + std::to_string(sections.size() + 1) + " is 0. It is usually 1.");
            sections.push_back({row[0] / a0, row[1] / a0, row[2] / a0, row[4] / a0, row[5] / a0});
        }
        gatherGain(sections);
        return sections;
    }

    /// Design tools share the gain out among the sections as they like: scipy's may have 1/1000 and 1000. A new
    /// design meets the old one's signals between its sections, so all but the first are given a gain of 1.
    static void gatherGain(Sections& sections) {
        const auto scale = [](Section& section, double factor) {
            section.b0 *= factor;
            section.b1 *= factor;
            section.b2 *= factor;
        };
        for (std::size_t index = 1; index < sections.size(); ++index) {
            const auto [b0, b1, b2, a1, a2] = sections[index];
            // That of its low-pass, high-pass or band-pass part, whichever is largest.
            const double gain =
                std::max({(b0 + b1 + b2) / (1 + a1 + a2), (b0 - b1 + b2) / (1 - a1 + a2), (b0 - b2) / (1 - a2)},
                         [](double a, double b) { return std::fabs(a) < std::fabs(b); });
            if (!std::isnormal(gain))
                continue;
            scale(sections[index], 1 / gain);
            scale(sections.front(), gain);
        }
    }

    Parameter sos_;
    Sampling sampling_;
};

class LowpassBlock final : public Cascade {
    void declare(Declaration& node) override {
        declareSignals(node, AtRest::Unity, "Filtered signal");
        declareButterworth(node, Band::Low);
    }
};

class HighpassBlock final : public Cascade {
    void declare(Declaration& node) override {
        declareSignals(node, AtRest::Other, "Filtered signal");
        declareButterworth(node, Band::High);
        node.shareUnit({in_, out_});
    }
};

class NotchBlock final : public Cascade {
    void declare(Declaration& node) override {
        declareSignals(node, AtRest::Unity, "Filtered signal");
        node.parameter(frequency_, "frequency", Spec::number().unit("Hz").positive().required(), "Centre of the notch");
        node.parameter(q_, "q", Spec::number(1).positive(),
                       "Quality factor: centre frequency over the -3 dB width, for gain=0");
        node.parameter(gain_, "gain", Spec::number(0).range(0, 1), "Gain that is left at the centre");
        declareSections(node, 1, [this, rate = node.rate()](const Values& values) {
            return Sections{notch(angleOf(values[frequency_].number, rate), values[q_].number, values[gain_].number)};
        });
    }

    static Section notch(double angle, double q, double gain) {
        if (angle / q >= M_PI)
            throw Error("q=" + formatNumber(q) + " makes the notch wider than half the loop's rate. Accepted: above " +
                        formatNumber(angle / M_PI) + ".");
        const double width = std::tan(angle / q / 2);
        const double a0 = 1 + width;
        const double middle = -2 * std::cos(angle) / a0;
        return {(1 + gain * width) / a0, middle, (1 - gain * width) / a0, middle, (1 - width) / a0};
    }

    Parameter q_, gain_;
};

RTLOOP_NODE_TYPE(BiquadBlock, "biquad", "Cascaded second-order sections, given by their coefficients.");
RTLOOP_NODE_TYPE(LowpassBlock, "lowpass", "A Butterworth low-pass filter.");
RTLOOP_NODE_TYPE(HighpassBlock, "highpass", "A Butterworth high-pass filter.");
RTLOOP_NODE_TYPE(NotchBlock, "notch", "A second-order notch filter.");

} // namespace rtloop
