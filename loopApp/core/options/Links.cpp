#include "Links.h"

#include <rtloop/options/Error.h>
#include <rtloop/options/Names.h>

namespace rtloop {
namespace {

[[noreturn]] void refuse(const char* form) {
    throw Error(std::string("the link is not of the form ") + form);
}

std::string part(std::string_view text, const char* form) {
    if (trimmed(text).empty())
        refuse(form);
    return std::string(trimmed(text));
}

} // namespace

PortAddress parsePortLink(std::string_view text) {
    constexpr const char* form = "@rtloop(PORT)NAME, as in \"@rtloop(fb)Rate\"";
    constexpr std::string_view opening = "rtloop(";
    text = trimmed(text);
    const std::size_t closing = text.find(')');
    if (text.substr(0, opening.size()) != opening || closing == text.npos)
        refuse(form);
    PortAddress address{part(text.substr(opening.size(), closing - opening.size()), form),
                        part(text.substr(closing + 1), form)};
    if (address.port.find(',') != address.port.npos)
        throw Error(std::string("a link has no address or timeout. Accepted: ") + form);
    return address;
}

ChainAddress parseChainLink(std::string_view text) {
    constexpr const char* form = "@LOOP NODE.SIGNAL, as in \"@fb law.in0\"";
    text = trimmed(text);
    const std::size_t blank = text.find_first_of(" \t");
    const std::size_t dot = text.find('.', blank);
    if (dot == text.npos)
        refuse(form);
    return {part(text.substr(0, blank), form), part(text.substr(blank, dot - blank), form),
            part(text.substr(dot + 1), form)};
}

} // namespace rtloop
