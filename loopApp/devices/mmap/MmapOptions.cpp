#include "MmapOptions.h"

#include <charconv>
#include <filesystem>

#include <rtloop/options/Names.h>

namespace rtloop::mapped {
namespace {

std::uint64_t baseFrom(const std::string& text) {
    const bool isHex = sameName(text.substr(0, 2), "0x");
    const char* const last = text.data() + text.size();
    std::uint64_t base = 0;
    const auto [end, error] = std::from_chars(text.data() + (isHex ? 2 : 0), last, base, isHex ? 16 : 10);
    if (error != std::errc() || end != last || base % 4 != 0 || base >> 48 != 0 || (!isHex && base && text[0] == '0'))
        throw Error("base=" + text + ": accepted is a multiple of 4, written as 4096 or 0x1000");
    return base;
}

} // namespace

void MmapOptions::declare(Declaration& node) {
    const auto text = [&](const char* name, const char* accepted, const char* help, const char* initial = "") {
        const Value value = node.option(name, Spec::text(initial).length(1, 4096), help);
        node.options.describeLast(accepted);
        return value.text;
    };
    file = text("file", "the path of a device or a file",
                "A UIO device, a PCI card's resourceN in sysfs, or a shared-memory file");
    uio = text("uio", "a name", "In place of `file`: a UIO device by its name, or by its address on the bus");
    shown = uio.empty() ? "file=" + file : "uio=" + uio;
    if (!file.empty())
        file = std::filesystem::absolute(file);
    map = text("map", "its number or its name",
               "Which of a UIO device's maps; with uio_pci_generic, which BAR. By default the first");
    base = baseFrom(text("base", "bytes, as in 0x1000", "Where the layouts' offset 0 lies", "0"));
    splits =
        node.option("split", Spec::flag(), "A 64-bit word takes two 32-bit accesses, the lower address first").flag();
    node.options.declare({"readBack", Spec::flag().accepted(), "1 for a shared-memory file, else 0",
                          "The registers of `tx` can be read back, so that ramps and `hold` can start from it",
                          Spec::flag()});
    if (const Options::Given* const given = node.options.find("readBack"))
        readsBack = Options::parse(*given, Spec::flag()).flag();
    overlap = node.option("overlap", Spec::choice({"none", "values", "all"}),
                          "Which words of `rx` may also be in `tx`. Only `all` includes its constants and counters")
                  .choice<Overlap>();

    const Spec sync = Spec::choice({"none", "latched", "seqlock", "headTail"});
    rxSync = node.option("rxSync", sync, "Protocol by which the counter of `rx` shows that a frame is complete")
                 .choice<FrameSync>();
    txSync = node.option("txSync", sync, "Protocol by which the counter of `tx` shows that a frame is complete")
                 .choice<FrameSync>();
    retries =
        node.option("retries", Spec::integer(3).range(0, 100), "How often a cycle reads a torn frame again").integer();

    isTrigger = node.isTrigger();
    spins = node.loop.wait == WaitMode::Spin;
    interrupt =
        text("interrupt", "a UIO device, or `none`",
             "Whose interrupt clocks the loop: a name, an address or /dev/uioN. By default that of `file` or `uio`. "
             "Without one, the counter of `rx` is polled");
    ack = text("ack", "a layout", "Constants that are written at each interrupt, to clear it");
    ackMap = text("ackMap", "its number or its name",
                  "The map of the interrupt's device that `ack` is in, if not that of `rx` and `tx`");
    poll = node.option("poll", Spec::number().unit("s").range(10e-6, 10e-3),
                       "The sleep between two looks at the counter. By default a tenth of the period, or 100 µs");
}

void MmapOptions::check(bool hasLayouts, bool hasCounter) const {
    if (file.empty() == uio.empty())
        throw Error("give either file= or uio=");
    if (!hasLayouts && !isTrigger)
        throw Error("give rx= or tx=, with a field that is no padding");
    if (!isTrigger && (!interrupt.empty() || !ack.empty() || poll.given))
        throw Error("interrupt=, ack= and poll= have no effect unless this device is the trigger= of loopCreate");
    if (sameName(interrupt, "none") && !hasCounter)
        throw Error("with interrupt=none, a trigger needs a field with =counter in rx");
    if (ack.empty() && !ackMap.empty())
        throw Error("ackMap= has no effect without ack=");
    if (poll.given && spins)
        throw Error("poll= has no effect with wait=spin, which never sleeps");
}

std::optional<UioDevice> MmapOptions::findDevice() const {
    return uio.empty() ? uioAt(file) : findUio(uio);
}

Region MmapOptions::findRegion() const {
    if (const auto device = findDevice())
        return Region::of(*device, map);
    if (!map.empty())
        throw Error("map= has no effect, since this is no UIO device");
    return Region::ofFile(file);
}

std::optional<UioDevice> MmapOptions::findInterrupt() const {
    if (!isTrigger || sameName(interrupt, "none"))
        return std::nullopt;
    return interrupt.empty() ? findDevice() : findUio(interrupt);
}

} // namespace rtloop::mapped
