#pragma once

#include <algorithm>
#include <array>

#include "ComediDevice.h"

namespace rtloop::comedi {

/// Reads and writes that the kernel carries out in one system call. Only reserve() allocates.
class Instructions {
public:
    /// The most that one instruction on digital lines covers.
    static constexpr unsigned linesPerBank = 32;

    void reserve(std::size_t count) {
        instructions_.resize(count);
        data_.resize(count);
        asked_.resize(count);
        clear();
    }
    void clear() noexcept { count_ = 0; }

    void addRead(unsigned subdevice, unsigned spec) noexcept { add(INSN_READ, subdevice, spec, 1, {0, 0}); }
    void addWrite(unsigned subdevice, unsigned spec, lsampl_t code) noexcept {
        add(INSN_WRITE, subdevice, spec, 1, {code, 0});
    }

    /// Lines of one bank that follow one another share an instruction. Returns its index.
    std::size_t addLine(unsigned subdevice, unsigned line, std::optional<bool> level) noexcept {
        const unsigned bank = line - line % linesPerBank;
        const comedi_insn* const last = count_ ? &instructions_[count_ - 1] : nullptr;
        if (!last || last->insn != INSN_BITS || last->subdev != subdevice || last->chanspec != bank)
            add(INSN_BITS, subdevice, bank, 2, {0, 0});
        if (level) {
            data_[count_ - 1][0] |= bit(line);
            data_[count_ - 1][1] |= *level ? bit(line) : 0;
        }
        return count_ - 1;
    }

    /// Returns 0 or an errno. The kernel stops at the first failure, so the others are then tried one by one.
    int run(comedi_t* device) noexcept {
        std::copy_n(data_.begin(), count_, asked_.begin());
        if (count_ == 0 || run(device, 0, count_))
            return 0;
        const int error = api.lastError();
        std::copy_n(asked_.begin(), count_, data_.begin());
        for (std::size_t index = 0; index < count_; ++index)
            if (instructions_[index].insn != INSN_READ)
                run(device, index, 1);
        return error;
    }

    lsampl_t code(std::size_t index) const noexcept { return data_[index][0]; }
    bool level(std::size_t index, unsigned line) const noexcept { return data_[index][1] & bit(line); }

private:
    using Data = std::array<lsampl_t, 2>;

    static lsampl_t bit(unsigned line) noexcept { return lsampl_t{1} << line % linesPerBank; }

    void add(unsigned kind, unsigned subdevice, unsigned spec, unsigned words, Data data) noexcept {
        data_[count_] = data;
        instructions_[count_] = {kind, words, data_[count_].data(), subdevice, spec, {}};
        ++count_;
    }

    bool run(comedi_t* device, std::size_t first, std::size_t count) noexcept {
        comedi_insnlist list{static_cast<unsigned>(count), &instructions_[first]};
        return api.do_insnlist(device, &list) >= 0;
    }

    std::vector<comedi_insn> instructions_;
    /// The kernel puts its answers into data_.
    std::vector<Data> data_, asked_;
    std::size_t count_ = 0;
};

} // namespace rtloop::comedi
