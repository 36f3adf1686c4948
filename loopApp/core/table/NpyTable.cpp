// What numpy.save writes, in versions 1 to 3 of its format.
#include <charconv>
#include <cmath>
#include <cstring>

#include "TableCells.h"
#include "TableFormats.h"

namespace rtloop {
namespace {

[[noreturn]] void refuseHeader() {
    throw Error("its .npy header is damaged or cut short");
}

std::uint64_t unsignedAt(const char* bytes, std::size_t size, bool isBigEndian) {
    std::uint64_t bits = 0;
    for (std::size_t index = 0; index < size; ++index)
        bits = bits << 8 | static_cast<unsigned char>(bytes[isBigEndian ? index : size - 1 - index]);
    return bits;
}

template <typename Real, typename Bits>
double realOf(Bits bits) {
    Real real;
    std::memcpy(&real, &bits, sizeof real);
    return real;
}

double halfOf(std::uint64_t bits) {
    const int exponent = static_cast<int>(bits >> 10 & 31);
    const auto fraction = static_cast<double>(bits & 1023);
    const double magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    return exponent == 31 ? NAN : bits >> 15 ? -magnitude : magnitude;
}

/// As "'<f8'" describes it.
struct NpyType {
    explicit NpyType(std::string_view description) {
        const std::string_view code = stripped(description.substr(0, description.find(',')), "'\" ");
        if (startsWith(code, "["))
            throw Error("its array has named fields: save a plain one, or write it as text with a heading");
        if (code.size() < 2 || !has("<>|", code[0]))
            refuseHeader();
        isBigEndian = code[0] == '>';
        kind = code[1];
        size = code.size() == 3 && has("1248", code[2]) ? code[2] - '0' : 0;
        if (kind == 'c')
            throw Error("its numbers are complex: save the real part, or the magnitude");
        if (kind == 'f' && size == 0)
            throw Error("its numbers are long doubles, whose layout it does not state: save array.astype(float)");
        if (!has("biuf", kind) || size == 0 || (size == 1 ? kind == 'f' : kind == 'b' || code[0] == '|'))
            throw Error("its elements have the type " + quoted(code) + ". Accepted: floats, integers and booleans.");
    }

    double at(const char* bytes) const {
        const std::uint64_t bits = unsignedAt(bytes, size, isBigEndian);
        if (kind == 'f')
            return size == 8 ? realOf<double>(bits) : size == 4 ? realOf<float>(std::uint32_t(bits)) : halfOf(bits);
        const std::uint64_t sign = std::uint64_t{1} << (8 * size - 1);
        if (kind == 'i')
            return static_cast<double>(static_cast<std::int64_t>((bits ^ sign) - sign));
        return static_cast<double>(kind == 'b' ? bits != 0 : bits);
    }

    bool isBigEndian;
    char kind;
    std::size_t size;
};

/// The header is a Python dictionary. This gives the rest of it, from the key's value on.
std::string_view npyField(std::string_view header, const std::string& key) {
    std::size_t at = header.find("'" + key + "'");
    at = header.find(':', at != header.npos ? at : header.find('"' + key + '"'));
    if (at == header.npos)
        refuseHeader();
    return trimmed(header.substr(at + 1));
}

std::vector<std::uint32_t> npyShape(std::string_view tuple) {
    if (!startsWith(tuple, "(") || !has(tuple, ')'))
        refuseHeader();
    std::vector<std::uint32_t> sizes;
    const std::string_view list = stripped(tuple.substr(1, tuple.find(')') - 1), " ,");
    for (const std::string& word : list.empty() ? std::vector<std::string>() : split(list, ',')) {
        // Python 2 wrote 3L.
        const std::string_view size = stripped(word, "L");
        if (!isWhole(size) || std::from_chars(size.begin(), size.end(), sizes.emplace_back()).ec != std::errc())
            refuseHeader();
    }
    if (sizes.size() > 2)
        throw Error("its array has the shape (" + std::string(list.substr(0, 40)) + "). Accepted: up to 2 dimensions.");
    sizes.resize(2, 1);
    return sizes;
}

/// Leaves the elements in `bytes`.
std::string_view takeNpyHeader(std::string_view& bytes) {
    constexpr std::size_t longestHeader = 1 << 20;
    if (bytes.size() < npyMagic.size() + 6)
        refuseHeader();
    const int version = static_cast<unsigned char>(bytes[npyMagic.size()]);
    if (version < 1 || version > 3)
        throw Error("the version of its .npy format is " + std::to_string(version) + ". Accepted: 1 to 3.");
    const std::size_t lengthBytes = version == 1 ? 2 : 4;
    const std::uint64_t length = unsignedAt(&bytes[npyMagic.size() + 2], lengthBytes, false);
    bytes.remove_prefix(npyMagic.size() + 2 + lengthBytes);
    if (length > std::min(bytes.size(), longestHeader))
        refuseHeader();
    const std::string_view header = bytes.substr(0, length);
    bytes.remove_prefix(length);
    return header;
}

} // namespace

Table parseNpy(std::string_view bytes, const TableOptions& options) {
    const std::string_view header = takeNpyHeader(bytes);
    const NpyType type(npyField(header, "descr"));
    const std::vector<std::uint32_t> shape = npyShape(npyField(header, "shape"));
    const std::string_view order = npyField(header, "fortran_order");
    const bool isByColumn = startsWith(order, "True");
    if (!isByColumn && !startsWith(order, "False"))
        refuseHeader();
    if (options.firstRow == TableOptions::FirstRow::Names)
        throw Error("an .npy file has no heading: leave out " + options.prefix + "firstRow=names");

    const std::size_t rows = shape[0], width = shape[1];
    const std::uint64_t count = std::uint64_t{rows} * width;
    if (count == 0)
        throw Error("it holds no numbers");
    if (options.columns.empty())
        refuseIfTooLarge(count);
    if (bytes.size() / type.size < count)
        throw Error("it is cut short: it has " + std::to_string(bytes.size() / type.size) + " of its " +
                    std::to_string(count) + " numbers");
    if (bytes.size() > count * type.size)
        throw Error("more follows its array, as when several are saved to one file");
    const std::vector<std::size_t> columns = chooseColumns(options, {}, 0, width);
    refuseIfTooLarge(std::uint64_t{rows} * columns.size());

    Table table{rows, columns.size(), {}};
    table.values.reserve(rows * columns.size());
    for (std::size_t row = 0; row < rows; ++row) {
        for (const std::size_t column : columns) {
            const double value = type.at(&bytes[type.size * (isByColumn ? column * rows + row : row * width + column)]);
            if (!std::isfinite(value))
                throw Error("row " + std::to_string(row + 1) + ", column " + std::to_string(column + 1) +
                            ": not a finite number");
            table.values.push_back(value);
        }
    }
    return table;
}

} // namespace rtloop
