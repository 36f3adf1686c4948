// The text of a record's link, after its @. The parsers throw Error with the form that is accepted.
#pragma once

#include <string>
#include <string_view>

namespace rtloop {

struct PortAddress {
    std::string port;
    std::string name;
};

/// "rtloop(PORT)NAME"
PortAddress parsePortLink(std::string_view text);

struct ChainAddress {
    std::string loop;
    std::string node;
    std::string signal;
};

/// "LOOP NODE.SIGNAL"
ChainAddress parseChainLink(std::string_view text);

} // namespace rtloop
