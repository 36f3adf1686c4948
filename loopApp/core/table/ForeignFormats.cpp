// Formats that the IOC leaves to their own libraries. Some would pass for a table, with a count or a size as a number.
#include <algorithm>

#include "TableCells.h"
#include "TableFormats.h"

namespace rtloop {
namespace {

std::string forShell(const std::string& path) {
    const auto isPlain = [](char c) { return isAsciiLetter(c) || isAsciiDigit(c) || has("/._-+", c); };
    std::string word = path[0] == '-' ? "./" : "";
    for (const char c : path)
        word += c == '\'' ? "'\\''" : std::string(1, c);
    return std::all_of(path.begin(), path.end(), isPlain) ? word : "'" + word + "'";
}

/// Null unless `rtloop import` reads it.
const char* importedFormat(std::string_view head, std::string_view extension) {
    const bool isBinary = has(head, '\0');
    // Version 4 has no signature.
    if (isBinary && (startsWith(head, "MATLAB ") || (sameName(extension, ".mat") && !startsWith(head, "\xFF\xFE"))))
        return "a MATLAB file";
    if (startsWith(head, "PK\3\4") || startsWith(head, "\xD0\xCF\x11\xE0"))
        return "an Excel workbook or another archive";
    // A block of the user's own may come first.
    for (const std::size_t at : {0, 512, 1024, 2048})
        if (at < head.size() && startsWith(head.substr(at), "\x89HDF\r\n\x1A\n"))
            return "an HDF5 file";
    if (startsWith(head, "\uFEFF"))
        head.remove_prefix(3);
    if (head.size() > 5 && startsWith(head, "SDDS") && isAsciiDigit(head[4]) && has("\r\n", head[5]))
        return "an SDDS file";
    return nullptr;
}

} // namespace

void refuseForeignFormat(std::string_view head, const std::string& path) {
    if (startsWith(head, npyMagic))
        return;
    if (startsWith(head, "PK\3\4") && head.substr(0, 300).find(".npy") != head.npos)
        throw Error("it is an .npz archive: save the one array with numpy.save");
    if (startsWith(head, "\x1F\x8B"))
        throw Error("it is compressed: unpack it with gunzip");
    const std::size_t name = path.rfind('/') + 1;
    const std::size_t dot = std::min(path.find('.', std::max(name, path.rfind('.'))), path.size());
    const std::string extension = path.substr(dot);
    if (const char* const format = importedFormat(head, extension))
        throw Error(std::string("it is ") + format + ". Convert it with: rtloop import " + forShell(path) + " -o " +
                    forShell(path.substr(0, dot) + (sameName(extension, ".csv") ? "-table.csv" : ".csv")));
}

void ForeignText::see(std::string_view beforeComment, std::string_view comment) {
    if (startsWith(comment, "%%MatrixMarket"))
        throw Error("it is a Matrix Market file: save the full matrix with numpy.save or writematrix");

    if (const std::size_t sign = beforeComment.find('='); sign != beforeComment.npos) {
        const std::string key = lowerCase(trimmed(beforeComment.substr(0, sign)));
        const std::string_view value = stripped(beforeComment.substr(sign + 1), " \t;");
        if (((key == "radix" || key == "memory_initialization_radix") && value != "10") ||
            ((key == "coefdata" || key == "memory_initialization_vector") && !value.empty()))
            throw Error("it is a Xilinx .coe file: save the coefficients alone, in decimal");
    }

    // Octave's text holds other numbers than the elements, except for one full matrix.
    const std::string_view field = stripped(comment, "# \t");
    const char* octave = nullptr;
    if (followsName_ && startsWith(field, "type: ")) {
        const std::string type = " " + std::string(field.substr(6));
        for (const char* special :
             {" double_range", " diagonal matrix", " permutation matrix", " sparse ", " complex "})
            if (type.find(special) != type.npos)
                octave = "a range, or a sparse, diagonal or complex matrix";
        if (type == " range")
            octave = "a range";
        if (++variables_ > 1 && (type == " matrix" || type == " scalar"))
            octave = "several variables";
    }
    if (variables_ > 0 && startsWith(field, "ndims: "))
        octave = "an array that follows its sizes";
    if (octave)
        throw Error(std::string("it is Octave's text format, with ") + octave +
                    ": write one matrix with csvwrite(name, full(x))");
    followsName_ = startsWith(field, "name: ");
}

} // namespace rtloop
