// What the fuzzer and the property test both do with a frame.
#pragma once

#include <cstring>

#include "NrmCrc.h"
#include "SimNetwork.h"

namespace rtloop::nrm::test {

/// A master with session 1 and a slave with session 2 that it has admitted as number 1.
class FrameTarget {
public:
    FrameTarget() {
        network_.add("role=master rate=1kHz owns=0:64");
        network_.add("role=slave owns=0x100:4096");
        network_.variables = {{0, 0, 4, 1}, {1, 0x100, 2, 1}, {1, 0x200, 200, 7}};
        network_.recording = &examples;
        network_.startAll();
        network_.run(230);
        now_ = network_.timeAt(0);
        slaveClock_ = network_.timeAt(1) - now_;
        masterWrite_ = network_.read(0, network_.variables[0]).serial;
    }

    /// Gives `frame` a true CRC, so that the parser proper sees it, and hands it to both stations. Returns false if
    /// a station then sends a bad frame, or the master's own value has been touched.
    bool survives(Bytes frame) {
        now_ += 100 * microsecond;
        if (frame.size() >= headerBytes && frame.size() <= mostFrameBytes) {
            const auto length = static_cast<std::uint16_t>(frame.size());
            std::memcpy(&frame[4], &length, sizeof length);
            std::memcpy(&frame[16], &++sequence_, sizeof sequence_);
            const std::uint32_t crc = crc32c(&frame[4], frame.size() - 4);
            std::memcpy(frame.data(), &crc, sizeof crc);
        }
        accepted += isGood(frame.data(), frame.size()) ? 1 : 0;
        network_[0].receive(frame.data(), frame.size(), now_, out_.data());
        const std::size_t reply = network_[1].receive(frame.data(), frame.size(), now_ + slaveClock_, out_.data());
        if (reply > Settings::smallestFrame - ethernetHeaderBytes || (reply != 0 && !isGood(out_.data(), reply)))
            return false;
        if (!isGood(out_.data(), network_[0].tick(now_, 0, out_.data())))
            return false;
        for (const std::uint32_t offset : {0x100U, 0x204U, spaceBytes - 4})
            network_[1].read(offset, Type::U32, out_.size() / 4, out_.data(), now_ + slaveClock_);
        return network_[0].read(0, Type::U32, 4, nullptr, now_).serial == masterWrite_;
    }

    /// Real traffic, to start from.
    std::vector<Bytes> examples;
    unsigned accepted = 0;

private:
    static bool isGood(const std::uint8_t* data, std::size_t size) {
        return Frame().parse(data, size) == Frame::Check::Good;
    }

    SimNetwork network_;
    Bytes out_ = Bytes(mostFrameBytes);
    Nanos now_, slaveClock_;
    std::uint32_t sequence_ = 1000;
    std::uint64_t masterWrite_;
};

} // namespace rtloop::nrm::test
