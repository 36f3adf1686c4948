// The readers of each format, and what they share. All throw Error.
#pragma once

#include <cstdint>
#include <string_view>

#include <rtloop/table/Table.h>

namespace rtloop {

/// As UTF-8 if they begin with UTF-16's byte-order mark, and else as they are.
std::string fromUtf16(std::string bytes);

/// The bytes of a file, unless it is too large or of another program's format.
std::string readTableFile(const std::string& path, std::size_t mostMegabytes);
/// As UTF-8, or in whatever 8-bit encoding they have. Throws unless they are text.
std::string textIn(std::string bytes);
/// What a comment may declare, such as the format's version, without what stands around it.
std::string_view declarationIn(std::string_view comment);
void requireKnownVersion(std::string_view declaration);

constexpr std::string_view npyMagic = "\x93NUMPY";
Table parseNpy(std::string_view bytes, const TableOptions& options);
Table parseText(std::string text, const TableOptions& options);

/// Gives the way to convert a file that begins with these bytes, if it is another program's.
void refuseForeignFormat(std::string_view head, const std::string& path);
/// The same for formats that show in some line of a text. It follows them all.
class ForeignText {
public:
    void see(std::string_view beforeComment, std::string_view comment);

private:
    bool followsName_ = false;
    int variables_ = 0;
};

struct ColumnName {
    std::string name;
    std::size_t column;
};
/// The columns that `options` asks for, from 0, or else all from `first` on. Those before it hold no data.
std::vector<std::size_t> chooseColumns(const TableOptions& options, const std::vector<ColumnName>& names,
                                       std::size_t first, std::size_t width);
void refuseIfTooLarge(std::uint64_t numbers);

} // namespace rtloop
