#include "Board.h"

#include <utility>

#include <rtloop/options/Names.h>
#include <rtloop/options/Numbers.h>

namespace rtloop {
namespace {

using Role = BoardOptions::Role;

constexpr double highestChannel = 65535;
constexpr double rateTolerance = 1e-3;

std::vector<unsigned> readNumbers(Declaration& node, const char* name, const char* help) {
    const Value list = node.option(name, Spec::indexList().range(0, highestChannel), help);
    return {list.array().begin(), list.array().end()};
}

std::vector<Span> readSpans(Declaration& node, const char* vector, std::size_t count) {
    const auto ranges = node.perChannel(vector, count, "range", Spec::number(10).unit("V").positive(),
                                        "The board uses its narrowest range that covers -range to +range");
    const auto unipolar = node.perChannel(vector, count, "unipolar", Spec::flag(), "Only 0 to +range is needed");
    std::vector<Span> spans(count);
    for (std::size_t channel = 0; channel < count; ++channel)
        spans[channel] = {unipolar[channel].flag() ? 0 : -ranges[channel].number, ranges[channel].number};
    return spans;
}

bool contains(const std::vector<unsigned>& numbers, unsigned number) {
    return std::find(numbers.begin(), numbers.end(), number) != numbers.end();
}

} // namespace

std::string Span::text() const {
    return formatNumber(low) + " to " + formatNumber(high, "V");
}

std::size_t narrowestRange(const std::vector<Span>& ranges, Span wanted, const std::string& channel) {
    constexpr double slack = 1e-9;
    const auto width = [&](std::size_t index) { return ranges[index].high - ranges[index].low; };
    std::optional<std::size_t> best;
    std::vector<std::string> offered;
    for (std::size_t index = 0; index < ranges.size(); ++index) {
        if (!(width(index) > 0))
            continue;
        offered.push_back(ranges[index].text());
        if (ranges[index].low <= wanted.low + slack && ranges[index].high >= wanted.high - slack &&
            (!best || width(index) < width(*best)))
            best = index;
    }
    if (!best)
        throw Error(channel + ".range: no range covers " + wanted.text() + ". The board has " +
                    (offered.empty() ? "none in volts" : joined(offered)) + ".");
    return *best;
}

void BoardOptions::requireRate(double actual) const {
    if (std::fabs(actual / rate - 1) > rateTolerance)
        throw Error("rate=" + formatNumber(rate, "Hz") + ": the nearest that the board can scan these channels at is " +
                    formatNumber(actual, "Hz"));
}

void BoardOptions::requireScanWithinPeriod(Nanos conversion) const {
    const double scanTime = toSeconds(conversion) * aiChannels.size();
    if (isClocked() && scanTime * rate > 1 + rateTolerance)
        throw Error("a scan of these channels takes " + formatNumber(scanTime, "s") +
                    ", which is longer than the period of rate=" + formatNumber(rate, "Hz"));
}

Nanos BoardOptions::longestConversion() const {
    // The rest is for the board's own delays, and for an external clock that runs fast.
    constexpr double shareOfPeriod = 0.95;
    return isClocked() && rate > 0 ? toNanos(shareOfPeriod / rate / aiChannels.size()) : second;
}

void Board::declareBoard(Declaration& node, const Driver& driver) {
    options_.device = node.option("device", Spec::text().length(1, 200).required(), driver.deviceHelp).text;
    options_.aiChannels = readNumbers(node, "aiChannels", "The board's inputs that become ai0, ai1 and so on");
    options_.aoChannels = readNumbers(node, "aoChannels", "The board's outputs that become ao0, ao1 and so on");
    options_.diLines = readNumbers(node, "diLines", "The board's lines that become di0, di1 and so on");
    options_.doLines = readNumbers(node, "doLines", "The board's lines that become do0, do1 and so on");
    const Value marker =
        node.option("marker", Spec::integer().range(0, highestChannel), "An output line that is high in each cycle");
    if (marker.given)
        options_.marker = marker.integer();
    declareClock(node, driver);

    options_.aiSpans = readSpans(node, "ai", options_.aiChannels.size());
    options_.aoSpans = readSpans(node, "ao", options_.aoChannels.size());
    ai_.declare(node, "ai", options_.aiChannels.size(), "V", "Analog input");
    ao_.declare(node, "ao", options_.aoChannels.size(), "V", "Analog output");
    di_.declare(node, "di", options_.diLines.size(), "", "Digital input");
    di_.restrict(0, 1);
    do_.declare(node, "do", options_.doLines.size(), "", "Digital output, high from 0.5 up");
    node.output(repeats_, "repeats", "Cycles that reused the previous scan");
    node.canTrigger = node.preparesOffline = true;
    node.hasMarker = marker.given;
}

void Board::declareClock(Declaration& node, const Driver& driver) {
    const std::string inputs = driver.clockInputHelp;
    const Value clock = node.option("clock", Spec::text().length(1, 200),
                                    "For the loop's trigger: `internal`, the default, or an input, " + inputs +
                                        ". For another board: the trigger's name, to share its clock; or left out, "
                                        "to convert on demand");
    const Value via = node.option("via", Spec::text().length(1, 200), "The input at which a shared clock arrives");
    const Value edge = node.option("edge", Spec::choice({"rising", "falling"}), "Active edge of an external clock");
    const Value convert =
        node.option("convert", Spec::number().unit("s").range(1e-8, 1e-2),
                    "Time between the conversions of a scan; by default the shortest in which the inputs settle");

    if (node.isTrigger()) {
        options_.role = Role::Trigger;
        if (sameName(clock.text, node.name))
            throw Error("clock=" + clock.text + " names this node. Accepted: internal, or an input, " + inputs + ".");
        if (via.given)
            throw Error("via= is for a board that shares the trigger's clock. Give the trigger clock=" + via.text);
        options_.clockInput = sameName(clock.text, "internal") ? "" : clock.text;
    } else if (clock.given) {
        if (node.loop.trigger.empty())
            throw Error("clock=" + clock.text + ": the loop runs on the host's timer. For this board to clock it, " +
                        "give loopCreate trigger=" + node.name);
        if (!sameName(clock.text, node.loop.trigger))
            throw Error("clock=" + clock.text + ": a board that is not the trigger can only share the trigger's " +
                        "clock. Accepted: " + node.loop.trigger + ".");
        options_.role = Role::Follower;
        options_.clockInput = via.text;
    }
    options_.fallingEdge = edge.integer() == 1;
    options_.convert = convert.given ? convert.number : 0;
    options_.rate = node.loop.rate;
    options_.polls = node.loop.wait == WaitMode::Spin;
    clockOptionGiven_ = via.given || edge.given;
    pacesScan_ = !options_.aiChannels.empty() && (options_.isClocked() || driver.pacesOnDemand);
    if (node.loop.period() > 0)
        followerWait_ = std::min(node.loop.period() * 3 / 4, longestWait);
}

void Board::prepare(Setup& setup) {
    const BoardOptions& given = options_;
    if (given.device.empty())
        throw Error("device= is required");
    if (given.isClocked() && given.aiChannels.empty())
        throw Error("a board's clock is that of its analog inputs: give aiChannels=, as in aiChannels=0-3");
    if (ai_.size() + ao_.size() + di_.size() + do_.size() == 0 && !given.marker)
        throw Error("it has no channels: give aiChannels=, aoChannels=, diLines=, doLines= or marker=");
    if (!given.isClocked() && clockOptionGiven_)
        throw Error("via= and edge= have no effect on a board that converts on demand");
    if (given.convert > 0 && !pacesScan_)
        throw Error(given.aiChannels.empty() ? "convert= has no effect without aiChannels="
                                             : "convert= has no effect on this board while it converts on demand");
    if (given.makesClock() && given.fallingEdge)
        throw Error("edge=falling has no effect on the board's own clock");
    if (given.makesClock() && given.rate == 0)
        throw Error("the board's own clock needs a rate: give loopCreate rate=");
    if (given.role == Role::Follower && given.rate == 0)
        throw Error("a board that shares a clock needs its period to keep in step: give loopCreate the nominal rate=");
    if (given.marker && contains(given.doLines, *given.marker))
        throw Error("line " + std::to_string(*given.marker) + " is the marker, and is in doLines too");
    for (std::size_t channel = 0; channel < ao_.size(); ++channel)
        ao_.restrict(channel, options_.aoSpans[channel].low, options_.aoSpans[channel].high);
    for (std::size_t line = 0; line < do_.size(); ++line)
        do_.restrict(line, 0, 1);
    owner_ = setup.owner();
    volts_.assign(ai_.size(), NAN);
}

void Board::addPvs(PvTable& table) {
    report_.addPvs(table, name(), pacesScan_);
}

/// The board's own range may be wider than the one that was asked for.
void Board::openOffline() {
    for (std::size_t channel = 0; channel < ai_.size(); ++channel)
        setRails(channel, options_.aiSpans[channel], options_.aiSpans[channel]);
}

void Board::claim(const std::string& output) {
    if (std::find(claimed_.begin(), claimed_.end(), output) != claimed_.end())
        return;
    claims_.emplace_back(output, owner_);
    claimed_.push_back(output);
}

void Board::claimLines(const std::string& diPlace, const std::string& doPlace) {
    std::vector<unsigned> driven = options_.doLines;
    if (options_.marker)
        driven.push_back(*options_.marker);
    for (const unsigned line : driven)
        claim("line " + std::to_string(line) + " of " + doPlace);
    // Inputs too, since making a line an input would release somebody's output.
    for (const unsigned line : options_.diLines) {
        if (diPlace == doPlace && contains(driven, line))
            throw Error("line " + std::to_string(line) + " is in diLines, and is an output too");
        claim("line " + std::to_string(line) + " of " + diPlace);
    }
}

/// On a unipolar range, 0 is an ordinary reading.
void Board::setRails(std::size_t channel, Span rails, Span range) {
    ai_.rails(channel, range.low == 0 ? -INFINITY : rails.low, range.high == 0 ? INFINITY : rails.high);
}

void Board::forgetScans() {
    std::fill(volts_.begin(), volts_.end(), NAN);
    hasRepeated_ = false;
}

bool Board::read(const Cycle&) {
    if (options_.role == Role::Follower && !follow())
        return false;
    if (options_.role == Role::OnDemand && !volts_.empty() && !convertNow())
        return false;
    ai_.setAll(volts_.data());
    return di_.size() == 0 || readLines();
}

/// In a late cycle a follower can take the scan of the next tick. To wait for another in that tick would keep it
/// one ahead of the trigger for ever, so it gives up before the next edge, and uses the scan that it has.
bool Board::follow() {
    std::uint64_t countedByTheTrigger = 0;
    const Waited waited = awaitScan(followerWait_, countedByTheTrigger);
    if (waited == Waited::Failed)
        return false;
    const bool repeatedBefore = std::exchange(hasRepeated_, waited == Waited::TimedOut);
    if (!hasRepeated_)
        return true;
    ++repeats_[0];
    return !repeatedBefore || fail("no scan came in two ticks: does the trigger's clock reach this board?");
}

} // namespace rtloop
