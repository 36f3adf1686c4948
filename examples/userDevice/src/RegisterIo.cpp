// A site's own device: converters in an FPGA, whose registers are mapped from a file such as /dev/uio0.
#include <cstring>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rtloop/engine/Claim.h>
#include <rtloop/engine/Io.h>

using namespace rtloop;

class RegisterIo final : public Io {
    static constexpr std::size_t inputs = 4, outputs = 2;
    static constexpr std::uint32_t boardId = 0x41444331;
    static constexpr double voltsPerCode = 10.0 / 32768;
    static constexpr double lowestVolts = -32768 * voltsPerCode, highestVolts = 32767 * voltsPerCode;

    struct Registers {
        std::uint32_t id;
        std::int32_t adc[inputs];
        std::int32_t dac[outputs];
    };

    void declare(Declaration& node) override {
        path_ = node.option("file", Spec::text().required(), "The file to map, such as /dev/uio0").text;
        ai_.declare(node, "ai", inputs, "V", "Analog input");
        ao_.declare(node, "ao", outputs, "V", "Analog output");
        // An input at its first or last code may be clipped. Controllers and interlocks must know.
        for (std::size_t channel = 0; channel < inputs; ++channel)
            ai_.rails(channel, lowestVolts, highestVolts);
        for (std::size_t channel = 0; channel < outputs; ++channel)
            ao_.restrict(channel, lowestVolts, highestVolts);
    }

    void prepare(Setup& setup) override {
        struct stat file{};
        if (stat(path_.c_str(), &file) != 0)
            throw Error("file=" + path_ + ": " + std::strerror(errno));
        // By inode, since a second loop may name the same board through a link.
        claim_.emplace("the board at inode " + std::to_string(file.st_dev) + ":" + std::to_string(file.st_ino),
                       setup.owner());
    }

    void open() override {
        const int file = ::open(path_.c_str(), O_RDWR | O_CLOEXEC);
        void* const memory =
            file < 0 ? MAP_FAILED : mmap(nullptr, sizeof(Registers), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        const int error = errno;
        ::close(file);
        if (memory == MAP_FAILED)
            throw Error("file=" + path_ + ": " + std::strerror(error));
        registers_ = static_cast<Registers*>(memory);
        if (registers_->id != boardId)
            throw Error("file=" + path_ + ": the board does not answer with its id");
        for (std::size_t channel = 0; channel < outputs; ++channel)
            ao_.assume(channel, registers_->dac[channel] * voltsPerCode);
    }

    void close() noexcept override {
        if (registers_)
            munmap(const_cast<Registers*>(registers_), sizeof(Registers));
        registers_ = nullptr;
    }

    bool answers() {
        const std::uint32_t id = registers_->id;
        return id == boardId || fail("the board has gone: its id reads ", id);
    }

    bool read(const Cycle&) override {
        if (!answers())
            return false;
        for (std::size_t channel = 0; channel < inputs; ++channel)
            ai_.set(channel, registers_->adc[channel] * voltsPerCode);
        return true;
    }

    bool write() override {
        for (std::size_t channel = 0; channel < outputs; ++channel)
            if (!std::isnan(ao_[channel]))
                registers_->dac[channel] = static_cast<std::int32_t>(std::lround(ao_[channel] / voltsPerCode));
        // A write to a board that has gone is dropped without an error, so only a read can tell.
        return answers();
    }

    std::string path_;
    std::optional<Claim> claim_;
    volatile Registers* registers_ = nullptr;
    Sensors ai_;
    Actuators ao_;
};

RTLOOP_NODE_TYPE(RegisterIo, "registers", "Converters behind memory-mapped registers.");
