// What the fuzzer and the property test both do with a text: take it for a station's options, and for a link.
#pragma once

#include <rtloop/options/Error.h>

#include "NrmSettings.h"
#include "NrmShots.h"

namespace rtloop::nrm::test {

class TextTarget {
public:
    static constexpr const char* examples[] = {
        "role=master interface=eth1 rate=10kHz shotRate=50 Hz timeout=20ms shotFile='a b' maxFrame=9014",
        "role=slave interface=eth1 name=bpm1 owns=0x100:64,320:4,0xffff0:16 networkId=7",
        "net 0x100 f64",
        "net 1048568 U16 maxAge=1.5ms",
    };

    /// False if it is taken with a value beyond the documented limits, or refused without a word. Any exception
    /// other than Error passes through.
    bool survives(const std::string& text) {
        return attempt([&] { return isSound(RecordAddress::parse(text)); }) && attempt([&] {
                   Options options(text);
                   return isSound(Settings::read(options));
               });
    }

    unsigned accepted = 0;

private:
    template <typename Parse>
    bool attempt(Parse parse) {
        try {
            const bool isGood = parse();
            ++accepted;
            return isGood;
        } catch (const Error& error) {
            return *error.what() != '\0';
        }
    }

    static bool isSound(const RecordAddress& address) {
        return !address.network.empty() && address.offset < spaceBytes && address.offset % 4 == 0 &&
               address.type >= Type::U8 && address.type <= Type::F64 && address.maxAge >= microsecond &&
               (address.maxAge <= 3600 * second || address.maxAge == anyAge);
    }

    static bool isSound(const Settings& settings) {
        std::uint64_t firstFree = 0;
        for (const Range range : settings.owns) {
            if (range.offset < firstFree || range.bytes == 0 || (range.offset | range.bytes) % 4 != 0)
                return false;
            firstFree = std::uint64_t{range.offset} + range.bytes;
        }
        const bool hasRates = settings.rate >= 1 && settings.rate <= mostShotsPerSecond && settings.shotRate > 0 &&
                              settings.shotRate <= settings.rate;
        const bool hasFrame = settings.frameBytes >= 256 && settings.frameBytes <= mostFrameBytes + 14;
        return firstFree <= spaceBytes && settings.owns.count <= mostRanges && !settings.interface.empty() &&
               settings.name.size() <= Name::longest && settings.timeout >= 0 && settings.timeout <= 60 * second &&
               (settings.role == Role::Master ? hasRates && (hasFrame || settings.frameBytes == 0) : hasFrame);
    }
};

} // namespace rtloop::nrm::test
