// Stations on a simulated network, with an observer who knows every write and judges every read.
#pragma once

#include <map>

#include "Noise.h"
#include "NrmMaster.h"
#include "NrmSlave.h"

namespace rtloop::nrm::test {

using Bytes = std::vector<std::uint8_t>;

inline Settings settingsOf(const std::string& text) {
    Options options("interface=sim " + text);
    Settings settings = Settings::read(options);
    if (settings.frameBytes == 0)
        settings.frameBytes = 1514;
    return settings;
}

/// The chance of each, for every frame and receiver.
struct Faults {
    double loss = 0, duplicate = 0, reorder = 0, corrupt = 0, truncate = 0;
};

class SimNetwork {
public:
    static constexpr Nanos period = millisecond;
    static constexpr Nanos timeout = 100 * millisecond;

    struct Host {
        std::string options;
        std::unique_ptr<Protocol> station;
        /// No two hosts have the same clock.
        Nanos clockOffset = 0;
        bool isLinked = true;
        /// Frames wait for it, as for a stopped process.
        bool isFrozen = false;
        std::uint64_t firstShot = 1000;
        std::map<std::uint32_t, std::uint32_t> lastSeen;
    };

    /// An array of u32. The first element numbers the write, and the others follow from it.
    struct Variable {
        std::size_t owner;
        std::uint32_t offset;
        std::uint32_t count;
        /// Steps between writes. With 0 it is written once after each start.
        int interval;
        Writer* writer = nullptr;
        std::uint32_t latest = 0;
    };

    explicit SimNetwork(std::uint64_t seed = 1) : noise_(seed) {}

    /// Adds a host that is not running yet, and returns its index.
    std::size_t add(const std::string& options) {
        hosts.emplace_back().options = "name=host" + std::to_string(hosts.size()) + " " + options;
        hosts.back().clockOffset = static_cast<Nanos>(noise_.uniform() * 1e14);
        return hosts.size() - 1;
    }

    void start(std::size_t index) {
        kill(index);
        Host& host = hosts[index];
        const Settings settings = settingsOf(host.options);
        if (settings.role == Role::Master)
            host.station = std::make_unique<Master>(settings, ++sessions_, host.firstShot);
        else
            host.station = std::make_unique<Slave>(settings, ++sessions_);
        for (Variable& variable : variables) {
            if (variable.owner != index)
                continue;
            variable.writer = &host.station->addWriter(variable.offset, Type::U32, variable.count, "test");
            write(variable);
        }
    }

    void startAll() {
        for (std::size_t index = 0; index < hosts.size(); ++index)
            start(index);
    }

    void kill(std::size_t index) {
        hosts[index].station.reset();
        hosts[index].lastSeen.clear();
        for (Variable& variable : variables) {
            if (variable.owner == index) {
                variable.writer = nullptr;
                supersede(variable);
            }
        }
    }

    void run(int steps) {
        for (int step = 0; step < steps; ++step) {
            now += period;
            for (Variable& variable : variables)
                if (writes && variable.writer && variable.interval && now / period % variable.interval == 0)
                    write(variable);
            for (std::size_t index = 0; index < hosts.size(); ++index)
                if (hosts[index].station && !hosts[index].isFrozen)
                    send(index, everyone, hosts[index].station->tick(timeAt(index), 0, buffer_.data()));
            deliver();
            for (std::size_t index = 0; index < hosts.size(); ++index)
                if (hosts[index].station)
                    judge(index);
        }
    }

    Protocol& operator[](std::size_t index) { return *hosts[index].station; }
    Nanos timeAt(std::size_t index) const { return now + hosts[index].clockOffset; }
    State state(std::size_t index) { return (*this)[index].state(timeAt(index)); }
    std::string problems(std::size_t index) { return (*this)[index].problems(timeAt(index)); }
    std::uint64_t shot(std::size_t index) { return (*this)[index].shot(timeAt(index)); }
    Sample read(std::size_t index, const Variable& variable) {
        return (*this)[index].read(variable.offset, Type::U32, variable.count, elements_.data(), timeAt(index));
    }

    /// Whether every running host has the latest write of every variable, as valid.
    bool isIdentical() {
        for (std::size_t index = 0; index < hosts.size(); ++index)
            for (const Variable& variable : variables)
                if (hosts[index].station &&
                    (read(index, variable).status != Status::Valid || elements_[0] != variable.latest))
                    return false;
        return true;
    }

    std::deque<Host> hosts;
    std::vector<Variable> variables;
    Faults faults;
    bool writes = true;
    Nanos now = 0;
    std::uint64_t validReads = 0, invalidReads = 0, wrongReads = 0;
    std::size_t longestReply = 0, longestBroadcast = 0;
    std::vector<Bytes>* recording = nullptr;

private:
    static constexpr std::size_t everyone = SIZE_MAX;
    struct Flight {
        std::size_t from, to;
        Bytes frame;
    };
    struct History {
        std::uint32_t offset, count;
        std::uint64_t shot;
        Nanos writtenAt, supersededAt;
    };

    bool chance(double probability) { return noise_.uniform() < probability; }
    std::size_t below(std::size_t limit) { return std::min<std::size_t>(noise_.uniform() * limit, limit - 1); }

    void supersede(const Variable& variable) {
        history_[variable.latest].supersededAt = std::min(history_[variable.latest].supersededAt, now);
    }

    void write(Variable& variable) {
        supersede(variable);
        variable.latest = history_.size();
        // The length varies, as a waveform's does.
        const std::uint32_t count = variable.count - variable.latest % (1 + variable.count / 4);
        history_.push_back({variable.offset, count, shot(variable.owner), now, INT64_MAX});
        for (std::uint32_t index = 0; index < count; ++index)
            elements_[index] = variable.latest * (1 + 2 * index);
        variable.writer->write(elements_.data(), count, history_.back().shot, timeAt(variable.owner));
    }

    /// A valid read is one whole write, is not older than the last, and was its owner's latest within the timeout.
    void judge(std::size_t index) {
        for (const Variable& variable : variables) {
            const Sample sample = read(index, variable);
            if (sample.status != Status::Valid) {
                ++invalidReads;
                continue;
            }
            const std::uint32_t number = elements_[0];
            const History& write = history_[number < history_.size() ? number : 0];
            std::uint32_t& lastSeen = hosts[index].lastSeen[variable.offset];
            bool isRight = write.offset == variable.offset && write.count == sample.count &&
                           write.shot == sample.shot && number >= lastSeen &&
                           write.supersededAt >= now - timeout - slack &&
                           sample.writtenAt - hosts[index].clockOffset <= write.writtenAt + slack;
            for (std::uint32_t element = 0; element < sample.count; ++element)
                isRight &= elements_[element] == number * (1 + 2 * element);
            lastSeen = number;
            ++(isRight ? validReads : wrongReads);
        }
    }

    void send(std::size_t from, std::size_t to, std::size_t size) {
        if (size == 0 || !hosts[from].isLinked)
            return;
        std::size_t& longest = to == everyone ? longestBroadcast : longestReply;
        longest = std::max(longest, size + ethernetHeaderBytes);
        if (recording)
            recording->emplace_back(buffer_.data(), buffer_.data() + size);
        for (std::size_t index = 0; index < hosts.size(); ++index) {
            if (index == from || (to != everyone && to != index) || chance(faults.loss))
                continue;
            for (int copies = chance(faults.duplicate) ? 2 : 1; copies > 0; --copies) {
                Bytes frame(buffer_.data(), buffer_.data() + size);
                if (chance(faults.corrupt))
                    frame[below(size)] ^= 1 + below(255);
                if (chance(faults.truncate))
                    frame.resize(below(size));
                const Nanos delay = chance(faults.reorder) ? static_cast<Nanos>(1 + below(longestDelay)) * period : 0;
                flights_.emplace(now + delay, Flight{from, index, std::move(frame)});
            }
        }
    }

    void deliver() {
        for (auto flight = flights_.begin(); flight != flights_.end() && flight->first <= now;) {
            const auto& [from, to, frame] = flight->second;
            if (hosts[to].isFrozen) {
                ++flight;
                continue;
            }
            if (hosts[to].station && hosts[to].isLinked) {
                send(to, from, hosts[to].station->receive(frame.data(), frame.size(), timeAt(to), buffer_.data()));
                if (flight->first < now - slack)
                    judge(to);
            }
            flight = flights_.erase(flight);
        }
    }

    static constexpr int longestDelay = 5;
    /// A slave cannot know how long the first frame of a master has been under way.
    static constexpr Nanos slack = (longestDelay + 1) * period;

    Noise noise_;
    std::uint32_t sessions_ = 0;
    std::multimap<Nanos, Flight> flights_;
    std::vector<History> history_{{spaceBytes, 0, 0, 0, 0}};
    Bytes buffer_ = Bytes(mostFrameBytes);
    std::vector<std::uint32_t> elements_ = std::vector<std::uint32_t>(spaceBytes / 4);
};

} // namespace rtloop::nrm::test
